import { BelayError, entriesOf, objectAt, parseYaml, textAt, type Json } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import type { FastifyBaseLogger } from 'fastify';
import { HttpError } from '../http/errors.ts';
import { isFrom, senderTypes, type Delivery } from './signatures.ts';

const secretName = 'argo-workflows-webhook-clients';
/** The shortest that the API server grants. */
const tokenSeconds = 600;
/** Deliveries that come close together share a token, and so their connections. */
const tokenReuse = 30_000;

/** Turns a signed delivery into the token of the service account that the namespace's Secret names for its sender. */
export class Webhooks {
  readonly #client: KubeClient;
  readonly #tokens = new Map<string, Promise<string>>();

  /** `client` has the server's own rights. */
  constructor(client: KubeClient) {
    this.#client = client;
  }

  /** The sender is not known yet, so the reason for a refusal goes only to the log. */
  async authorizationFor(namespace: string, delivery: Delivery, log: FastifyBaseLogger): Promise<string> {
    try {
      return `Bearer ${await this.#tokenOf(namespace, await this.#accountFor(namespace, delivery))}`;
    } catch (thrown) {
      const { code, message: cause } = BelayError.from(thrown);
      log.warn({ namespace, cause }, 'refused a webhook');
      const status = code === 'Unreachable' ? 503 : 403;
      throw new HttpError(status, 'failed to process webhook request', "The controller's log says why.");
    }
  }

  async #accountFor(namespace: string, delivery: Delivery): Promise<string> {
    const resource = await this.#client.discovery.resolveKind('v1', 'Secret');
    const secret = await this.#client.get(
      { resource, namespace, name: secretName },
      { signal: AbortSignal.timeout(10_000) },
    );
    const clients = entriesOf(objectAt(secret, 'data') ?? {}).map(([account, encoded]) => ({
      account,
      ...clientIn(encoded),
    }));
    const found = clients.find((client) => isFrom(client, delivery));
    if (found) return found.account;
    const broken = clients.filter(({ type, secret: given }) => !senderTypes.includes(type) || given === '');
    throw new BelayError('CredentialsFailed', 'none of its clients has the secret of this delivery', {
      object: `Secret ${namespace}/${secretName}`,
      remedy:
        broken.length > 0
          ? `Give ${broken.map(({ account }) => account).join(', ')} a secret in quotes, and one of the types ${senderTypes.join(', ')}.`
          : "Compare it with the sender's.",
    });
  }

  #tokenOf(namespace: string, account: string): Promise<string> {
    const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/serviceaccounts/${encodeURIComponent(account)}/token`;
    const known = this.#tokens.get(path);
    if (known) return known;
    const body = { spec: { expirationSeconds: tokenSeconds } };
    const token = this.#client
      .request({ method: 'POST', path, body })
      .then((reply) => textAt(reply, 'status', 'token') ?? '');
    this.#tokens.set(path, token);
    const forget = (): void => void this.#tokens.delete(path);
    token.then(() => setTimeout(forget, tokenReuse).unref(), forget);
    return token;
  }
}

/** An entry that cannot be read matches nothing, and does not lock out the others. */
function clientIn(encoded: Json): { type: string; secret: string } {
  try {
    const entry = parseYaml(Buffer.from(textAt(encoded) ?? '', 'base64').toString())[0]?.value;
    return { type: textAt(entry, 'type') ?? '', secret: textAt(entry, 'secret') ?? '' };
  } catch {
    return { type: '', secret: '' };
  }
}

import { createHash } from 'node:crypto';
import { BelayError, isJsonObject, parseJson, textAt, type JsonObject } from '@belay/core';
import type { Login } from './logins.ts';
import { digestPattern, type Reference } from './reference.ts';
import { isLoopback, referral, transfer, type Reply, type Route } from './transfer.ts';

const manifestTypes = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
].join(', ');

/** Node's codes for an answer that is not TLS. A certificate that is not trusted has others. */
const notTls = /\((EPROTO|ERR_SSL_WRONG_VERSION_NUMBER|ERR_SSL_PACKET_LENGTH_TOO_LONG)\)/;

/** One repository of a registry, read with one login or with none. It signs in when it is challenged. */
export class Repository {
  readonly #reference: Reference;
  readonly #login: Login | undefined;
  readonly #route: Route;
  #origin: URL;
  #hasAnswered = false;
  #authorization: string | undefined;

  constructor(reference: Reference, login: Login | undefined, route: Route) {
    this.#reference = reference;
    this.#login = login;
    this.#route = route;
    this.#origin = new URL(`https://${reference.registry}`);
  }

  /** A document by tag or digest. One that is asked for by its digest is held to it. */
  async read(kind: 'manifests' | 'blobs', version: string): Promise<JsonObject> {
    const { registry, repository } = this.#reference;
    const path = `/v2/${repository}/${kind}/${version}`;
    const accept = kind === 'manifests' ? manifestTypes : undefined;
    let reply = await this.#get(path, accept);
    // A challenge from where a redirect led is not the registry's, and gets no credentials.
    if (reply.status === 401 && reply.url.origin === this.#origin.origin && !this.#authorization) {
      this.#authorization = await this.#answer(reply.headers['www-authenticate'] ?? '');
      if (this.#authorization !== undefined) reply = await this.#get(path, accept);
    }
    this.#expectSuccess(reply);
    if (digestPattern.test(version) && digestOf(reply.body, version) !== version)
      throw new BelayError('UnexpectedReply', `what ${registry} sent does not match its digest`);
    return documentIn(reply);
  }

  async #get(path: string, accept: string | undefined): Promise<Reply> {
    const request = { url: new URL(path, this.#origin), accept, authorization: this.#authorization };
    try {
      const reply = await transfer(request, this.#route);
      this.#hasAnswered = true;
      return reply;
    } catch (error) {
      // Only on this machine, where no one can listen in, does a registry get a second try without TLS.
      const mayBePlain = !this.#hasAnswered && this.#origin.protocol === 'https:' && isLoopback(this.#origin);
      if (!mayBePlain || !notTls.test(BelayError.from(error).reason)) throw error;
      this.#origin = new URL(`http://${this.#reference.registry}`);
      return this.#get(path, accept);
    }
  }

  /** The Authorization header that meets a challenge, or undefined when we have none. */
  async #answer(challenge: string): Promise<string | undefined> {
    const login = this.#login;
    const basic = login && `Basic ${Buffer.from(`${login.username}:${login.password}`).toString('base64')}`;
    const bearer = /(?:^|,)\s*bearer\s(.*)/i.exec(challenge)?.[1];
    if (login?.registryToken !== undefined) return `Bearer ${login.registryToken}`;
    if (bearer === undefined) return basic;

    const url = referral(this.#origin, parameterOf(bearer, 'realm'));
    const service = parameterOf(bearer, 'service');
    const wish = { scope: `repository:${this.#reference.repository}:pull`, ...(service && { service }) };
    const refresh = login?.identityToken;
    const form = refresh
      ? new URLSearchParams({
          ...wish,
          grant_type: 'refresh_token',
          refresh_token: refresh,
          client_id: 'belay',
        })
      : undefined;
    if (form === undefined) for (const [key, value] of Object.entries(wish)) url.searchParams.set(key, value);
    const reply = await transfer({ url, form, authorization: form ? undefined : basic }, this.#route);
    this.#expectSuccess(reply);
    const grant = documentIn(reply);
    const token = textAt(grant, 'token') || textAt(grant, 'access_token');
    if (token) return `Bearer ${token}`;
    throw new BelayError('UnexpectedReply', `${url.host} gave no token`);
  }

  #expectSuccess({ url, status }: Reply): void {
    if (status === 200) return;
    if (status === 401 || status === 403) {
      const what = this.#login
        ? 'refused the credentials'
        : 'wants credentials, and no pull Secret has any for it';
      throw new BelayError('CredentialsFailed', `${url.host} ${what} (HTTP ${status})`);
    }
    const what = status === 404 ? 'does not have it' : 'gave no usable answer';
    throw new BelayError('UnexpectedReply', `${url.host} ${what} (HTTP ${status})`);
  }
}

function parameterOf(challenge: string, name: string): string | undefined {
  const [, quoted, bare] =
    new RegExp(`(?:^|[\\s,])${name}=(?:"([^"]*)"|([^\\s,]*))`, 'i').exec(challenge) ?? [];
  return quoted ?? bare;
}

function digestOf(bytes: Buffer, like: string): string {
  const [algorithm = ''] = like.split(':');
  return `${algorithm}:${createHash(algorithm).update(bytes).digest('hex')}`;
}

function documentIn({ url, body }: Reply): JsonObject {
  try {
    const document = parseJson(body.toString());
    if (isJsonObject(document)) return document;
  } catch {
    // The parser's complaint would quote the text, which may be a token.
  }
  throw new BelayError('UnexpectedReply', `${url.host} did not answer with a JSON object`);
}

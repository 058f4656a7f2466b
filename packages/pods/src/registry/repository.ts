import { createHash } from 'node:crypto';
import { BelayError, isJsonObject, parseJson, textAt, type JsonObject } from '@belay/core';
import type { RegistryLogin } from './logins.ts';
import { digestPattern, type ImageReference } from './reference.ts';
import { fetchHttp, isLoopback, resolveSafely, type FetchOptions, type HttpReply } from './http.ts';

const manifestTypes = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
].join(', ');

/** Node's error codes for a server that does not speak TLS. An untrusted certificate has other codes. */
const notTls = new Set<unknown>(['EPROTO', 'ERR_SSL_WRONG_VERSION_NUMBER', 'ERR_SSL_PACKET_LENGTH_TOO_LONG']);

/** One repository of a registry, read with one login or with none. It authenticates when the registry asks. */
export class Repository {
  readonly #reference: ImageReference;
  readonly #login: RegistryLogin | undefined;
  readonly #options: FetchOptions;
  #origin: URL;
  #hasConnected = false;
  #authorization: string | undefined;

  constructor(reference: ImageReference, login: RegistryLogin | undefined, options: FetchOptions) {
    this.#reference = reference;
    this.#login = login;
    this.#options = options;
    this.#origin = new URL(`https://${reference.registry}`);
  }

  /** Reads a JSON document by tag or by digest, and verifies the digest. */
  async read(kind: 'manifests' | 'blobs', version: string): Promise<JsonObject> {
    const { registry, repository } = this.#reference;
    const path = `/v2/${repository}/${kind}/${version}`;
    const accept = kind === 'manifests' ? manifestTypes : undefined;
    let reply = await this.#get(path, accept);
    // A 401 from the target of a redirect is not the registry's own, so it gets no credentials.
    if (reply.status === 401 && reply.url.origin === this.#origin.origin && !this.#authorization) {
      this.#authorization = await this.#authenticate(reply.challenge ?? '');
      if (this.#authorization !== undefined) reply = await this.#get(path, accept);
    }
    this.#expectSuccess(reply);
    if (digestPattern.test(version) && digestOf(reply.body, version) !== version)
      throw new BelayError('UnexpectedReply', `what ${registry} sent does not match its digest`);
    return jsonOf(reply);
  }

  async #get(path: string, accept: string | undefined): Promise<HttpReply> {
    const request = { url: new URL(path, this.#origin), accept, authorization: this.#authorization };
    try {
      const reply = await fetchHttp(request, this.#options);
      this.#hasConnected = true;
      return reply;
    } catch (error) {
      // Only a registry on loopback, where no one can intercept the request, is tried again without TLS.
      const mayBePlain =
        !this.#hasConnected && this.#origin.protocol === 'https:' && isLoopback(this.#origin);
      if (!mayBePlain || !notTls.has(BelayError.from(error).cause)) throw error;
      this.#origin = new URL(`http://${this.#reference.registry}`);
      return this.#get(path, accept);
    }
  }

  /** The Authorization header for a WWW-Authenticate challenge, or undefined when there are no credentials for it. */
  async #authenticate(challenge: string): Promise<string | undefined> {
    const login = this.#login;
    const basic = login && `Basic ${Buffer.from(`${login.username}:${login.password}`).toString('base64')}`;
    const bearer = /(?:^|,)\s*bearer\s(.*)/i.exec(challenge)?.[1];
    if (login?.registryToken !== undefined) return `Bearer ${login.registryToken}`;
    if (bearer === undefined) return basic;

    const url = resolveSafely(this.#origin, parameterOf(bearer, 'realm'));
    const service = parameterOf(bearer, 'service');
    const query = { scope: `repository:${this.#reference.repository}:pull`, ...(service && { service }) };
    const refresh = login?.identityToken;
    const oauth = refresh && { grant_type: 'refresh_token', refresh_token: refresh, client_id: 'belay' };
    const form = oauth ? new URLSearchParams({ ...query, ...oauth }) : undefined;
    if (form === undefined)
      for (const [key, value] of Object.entries(query)) url.searchParams.set(key, value);
    const reply = await fetchHttp({ url, form, authorization: form ? undefined : basic }, this.#options);
    this.#expectSuccess(reply);
    const grant = jsonOf(reply);
    const token = textAt(grant, 'token') || textAt(grant, 'access_token');
    if (token) return `Bearer ${token}`;
    throw new BelayError('UnexpectedReply', `${url.host} gave no token`);
  }

  #expectSuccess({ url, status }: HttpReply): void {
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

function jsonOf({ url, body }: HttpReply): JsonObject {
  try {
    const document = parseJson(body.toString());
    if (isJsonObject(document)) return document;
  } catch {
    // The parser's error would quote the text, which may be a token.
  }
  throw new BelayError('UnexpectedReply', `${url.host} did not answer with a JSON object`);
}

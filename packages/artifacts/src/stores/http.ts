// Any web server, and Artifactory: a GET loads, and a PUT stores.
import { PassThrough, Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { BelayError, textAt, tryParseJson } from '@belay/core';
import { basicAuth, bytesOf, exchange, type WebRequest } from '@belay/kube/web';
import type { Location } from '@belay/workflow';
import { HttpStatusError } from '../failures.ts';
import { secretText, type Content, type ObjectStore, type StoreAccess } from './store.ts';

type Settings = NonNullable<Location['http']>;
type Auth = NonNullable<Settings['auth']>;
type Header = readonly [string, string];

/** The URL names one object, so keys play no part. */
export async function openHttp(
  { url, headers: written = [], auth = {} }: Settings,
  access: StoreAccess,
): Promise<ObjectStore> {
  const { signal, lendsNothing } = access;
  const identity = await identityOf(auth, access);
  const request = async (): Promise<
    Pick<WebRequest, 'headers' | 'identity' | 'signal'> & { url: string }
  > => {
    const headers = [
      ...written.map(({ name, value }): Header => [name, value]),
      ...(await loginOf(auth, identity, access)),
    ];
    return { url, headers, identity, signal };
  };
  const put = async (content: Content, redirect?: string): Promise<void> => {
    const own = await request();
    const target = new URL(redirect ?? url, url);
    const headers = target.origin === new URL(url).origin ? own.headers : [];
    const body = Buffer.isBuffer(content) ? content : Readable.from(content(), { objectMode: false });
    const { status, headers: answer } = await exchange(
      { ...own, url: target.href, headers, method: 'PUT', body, maxRedirects: 0 },
      async (response) => response,
    );
    // WebHDFS sends every upload on to a data node.
    const next = (status === 307 || status === 308) && redirect === undefined ? answer.location : undefined;
    if (typeof next === 'string') return put(content, next);
    if (status >= 300) throw new HttpStatusError(status);
  };
  return {
    async get() {
      const sent = { ...(await request()), maxRedirects: lendsNothing ? 0 : undefined };
      return new Promise((resolve, reject) => {
        const copy = new PassThrough().on('error', () => {});
        // The connection lasts only as long as this callback.
        exchange(sent, async ({ status, body }) => {
          if (status === 404) return resolve(undefined);
          if (status >= 300) return reject(new HttpStatusError(status));
          resolve(copy);
          await pipeline(body, copy);
        }).catch(reject);
      });
    },
    put: (_key, content) => put(content),
  };
}

async function identityOf({ clientCert = {} }: Auth, access: StoreAccess): Promise<WebRequest['identity']> {
  const [cert, key] = [
    await secretText(access, clientCert.clientCertSecret),
    await secretText(access, clientCert.clientKeySecret),
  ];
  return cert && key ? { cert, key } : undefined;
}

async function loginOf(
  { basicAuth: basic = {}, oauth2 = {} }: Auth,
  identity: WebRequest['identity'],
  access: StoreAccess,
): Promise<Header[]> {
  const [username, password, id = '', secret = '', url] = await Promise.all(
    [
      basic.usernameSecret,
      basic.passwordSecret,
      oauth2.clientIDSecret,
      oauth2.clientSecretSecret,
      oauth2.tokenURLSecret,
    ].map((reference) => secretText(access, reference)),
  );
  if (url === undefined)
    return (username ?? password) === undefined ? [] : [basicAuth(username ?? '', password ?? '')];
  if (access.lendsNothing)
    throw new BelayError('ArtifactFailed', 'the server does not ask a token service that a Secret names', {
      remedy: 'Download it from its URL.',
    });
  const form = new URLSearchParams({ grant_type: 'client_credentials' });
  if (oauth2.scopes?.length) form.set('scope', oauth2.scopes.join(' '));
  for (const { key, value = '' } of oauth2.endpointParams ?? []) form.set(key, value);
  const ask = (login: Header[], extra = ''): Promise<{ status: number; token: string | undefined }> => {
    const headers: Header[] = [
      ['content-type', 'application/x-www-form-urlencoded'],
      ['accept', 'application/json'],
      ...login,
    ];
    return exchange(
      { url, method: 'POST', headers, body: form.toString() + extra, identity, signal: access.signal },
      async ({ status, body }) => ({
        status,
        token: textAt(tryParseJson((await bytesOf(body)).toString()), 'access_token'),
      }),
    );
  };
  // RFC 6749 allows the client's credentials in a header or in the form, and some services take only one.
  let answer = await ask([basicAuth(encodeURIComponent(id), encodeURIComponent(secret))]);
  if (answer.token === undefined)
    answer = await ask([], `&${new URLSearchParams({ client_id: id, client_secret: secret }).toString()}`);
  if (answer.token !== undefined) return [['authorization', `Bearer ${answer.token}`]];
  const code = answer.status >= 500 ? 'Unreachable' : 'ArtifactFailed';
  throw new BelayError(code, `the token service gave no token (HTTP ${answer.status})`, {
    remedy: 'Check the OAuth 2 client and its scopes.',
  });
}

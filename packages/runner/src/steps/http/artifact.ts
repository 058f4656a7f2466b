import { BelayError } from '@belay/core';
import type { WebResponse } from '@belay/kube/web';
import type { Artifact } from '@belay/workflow';
import { basicAuth, bytesOf, describeUrl, exchange } from './exchange.ts';
import type { SecretReader } from './secrets.ts';

export interface DownloadOptions {
  readonly readSecret: SecretReader;
  readonly signal: AbortSignal;
}

/** Hands an `http` artifact's content to `read`. Undefined for an optional one that is not there. */
export async function download<T>(
  { name, http, optional }: Artifact,
  { readSecret, signal }: DownloadOptions,
  read: (body: WebResponse['body']) => Promise<T>,
): Promise<T | undefined> {
  const { url = '', headers = [], auth } = http ?? {};
  const { usernameSecret, passwordSecret } = auth?.basicAuth ?? {};
  const [username, password] = await Promise.all(
    [usernameSecret, passwordSecret].map(async (reference) => reference && readSecret(reference)),
  );
  const login = (username ?? password) === undefined ? [] : [basicAuth(username ?? '', password ?? '')];
  return exchange(
    { url, headers: [...headers.map((header) => [header.name, header.value] as const), ...login], signal },
    async ({ status, body }) => {
      if (status >= 200 && status < 300) return read(body);
      if (status === 404 && optional) return undefined;
      throw new BelayError('RequestFailed', `the artifact '${name}' got HTTP ${status}`, {
        object: describeUrl(url),
        remedy: 'Check its address and credentials.',
      });
    },
  );
}

export async function downloadText(artifact: Artifact, options: DownloadOptions): Promise<string> {
  return new TextDecoder().decode(await download({ ...artifact, optional: false }, options, bytesOf));
}

import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { entriesOf, objectAt, textAt } from '@belay/core';
import { authoritiesFolder, authoritiesSecret } from '@belay/pods';
import type { ExecutorContext } from '../executor.ts';

const readTimeout = 5000;

/**
 * The texts in the Secret of authorities that the workflow's namespace may have. An executor pod has it mounted, so that
 * its account needs no right to it. Elsewhere it is read with the step's rights, and only for an https address.
 */
export async function authoritiesFor(url: string, context: ExecutorContext): Promise<string[]> {
  const names = await readdir(authoritiesFolder).catch(() => undefined);
  if (names === undefined) return /^https:/i.test(url) ? fromApi(context) : [];
  // The kubelet keeps folders of its own there, whose names start with two dots.
  const keys = names.filter((name) => !name.startsWith('..'));
  return Promise.all(keys.map((key) => readFile(join(authoritiesFolder, key), 'utf8')));
}

/** A Secret that cannot be read adds no authority. A server that needs one is then refused. */
async function fromApi({ client, workflow: { namespace }, signal }: ExecutorContext): Promise<string[]> {
  const calls = { signal: AbortSignal.any([signal, AbortSignal.timeout(readTimeout)]) };
  try {
    const resource = await client.discovery.resolveKind('v1', 'Secret', calls);
    const secret = await client.find({ resource, namespace, name: authoritiesSecret }, calls);
    return entriesOf(objectAt(secret, 'data') ?? {}).map(([, encoded]) =>
      Buffer.from(textAt(encoded) ?? '', 'base64').toString(),
    );
  } catch {
    signal.throwIfAborted();
    return [];
  }
}

import type { StoreAccess } from '@belay/artifacts';
import { BelayError, textAt } from '@belay/core';
import type { KeyRef } from '@belay/workflow';
import type { ExecutorContext } from './executor.ts';

export type SecretReader = (reference: KeyRef) => Promise<string | undefined>;

/** Reads keys of Secrets in the workflow's namespace. A missing key is undefined only for a reference that is `optional`. */
export function secretReader({
  client,
  workflow: { namespace },
  signal,
  onSecret,
}: ExecutorContext): SecretReader {
  const calls = { signal };
  return async ({ name, key, optional }) => {
    const secret = await client.find(
      { resource: await client.discovery.resolveKind('v1', 'Secret', calls), namespace, name },
      calls,
    );
    const encoded = textAt(secret, 'data', key);
    if (encoded === undefined && optional) return undefined;
    if (encoded === undefined)
      throw new BelayError('InvalidWorkflow', secret ? `it has no key '${key}'` : 'it does not exist', {
        object: `Secret ${namespace}/${name}`,
        remedy: 'Create it.',
      });
    // A file that a Secret was made from usually ends with a line break, which no header can hold.
    const value = Buffer.from(encoded, 'base64').toString().trim();
    onSecret(value);
    return value;
  };
}

/** How a step that reads an artifact itself reaches the store. */
export function storeAccessOf(context: ExecutorContext): StoreAccess {
  const { readStoreSecret, localStore: local, signal } = context;
  const throughApi = async ({ name, key }: KeyRef): Promise<Buffer> =>
    Buffer.from((await secretReader(context)({ name, key })) ?? '');
  return { readSecret: readStoreSecret ?? throughApi, local, signal };
}

import { BelayError, textAt } from '@belay/core';
import type { CallOptions, KubeClient } from '@belay/kube';
import type { SecretKey } from './settings.ts';

/** Reads a key of a Secret in one namespace, without the line break that `echo` or an editor leaves at its end. */
export function secretsIn(
  client: KubeClient,
  namespace: string,
  options?: CallOptions,
): (reference: SecretKey) => Promise<string> {
  return async ({ name, key }) => {
    const target = { resource: await client.discovery.resolveKind('v1', 'Secret', options), namespace, name };
    const encoded = textAt(await client.get(target, options), 'data', key);
    if (encoded === undefined)
      throw new BelayError('Usage', `the Secret ${namespace}/${name} has no key '${key}'`);
    return Buffer.from(encoded, 'base64')
      .toString()
      .replace(/\r?\n$/, '');
  };
}

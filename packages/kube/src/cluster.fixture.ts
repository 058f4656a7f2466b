import { randomBytes } from 'node:crypto';
import { textAt, type JsonObject } from '@belay/core';
import { inject } from 'vitest';
import { loadAccess, type ClientOptions, type KubeClient, type Target } from './index.ts';
import { clientOf, configMaps } from './stand-in.fixture.ts';

export const unique = () => `kube-${randomBytes(5).toString('hex')}`;

/** A client with every right, and a namespace of the test's own. */
export async function cluster(kubeconfig = inject('kubeconfig'), options?: ClientOptions) {
  const access = await loadAccess({ kubeconfig });
  const client = clientOf(access, options);
  const namespace = unique();
  const put = async (apiVersion: string, kind: string, name: string, fields: JsonObject = {}) => {
    const target = { resource: await client.discovery.resolveKind(apiVersion, kind), namespace, name };
    const object = await client.create(target, { apiVersion, kind, metadata: { name }, ...fields });
    return { target, object };
  };
  await put('v1', 'Namespace', namespace);
  return { access, client, namespace, put, maps: { resource: configMaps, namespace } };
}

export function setValue(client: KubeClient, target: Target, value: string) {
  return client.patch(target, 'merge', { data: { value } });
}

/** Reads on until the object has this value or, for undefined, is gone. */
export async function untilValue(
  states: AsyncGenerator<JsonObject | undefined, never>,
  value: string | undefined,
) {
  for (;;) {
    const { value: object } = await states.next();
    if (object === undefined ? value === undefined : textAt(object, 'data', 'value') === (value ?? null))
      return object;
  }
}

export function definitionOf(group: string, served: Record<string, boolean> = { v1: true }): JsonObject {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = Object.entries(served).map(([name, on]) => ({
    name,
    served: on,
    storage: name === 'v1',
    schema,
  }));
  return { spec: { group, scope: 'Namespaced', names: { kind: 'Mouse', plural: 'mice' }, versions } };
}

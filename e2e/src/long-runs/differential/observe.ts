// What a run left in the cluster, read from the API server and never from the program that ran.
import { gunzipSync } from 'node:zlib';
import {
  isKubeObject,
  listAt,
  parseJson,
  textAt,
  valueAt,
  type Json,
  type JsonObject,
  type KubeObject,
} from '@belay/core';
import type { KubeClient } from '@belay/kube';
import { groupOf, hookLabel, ownerLabel } from './templates.ts';

export const crdsPath = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

const builtIn = [
  ['/api/v1', 'configmaps'],
  ['/api/v1', 'secrets'],
  ['/api/v1', 'persistentvolumeclaims'],
  ['/apis/apps/v1', 'deployments'],
  ['/apis/rbac.authorization.k8s.io/v1', 'roles'],
] as const;

export interface Snapshot {
  /** By `plural/name`, without what the server and its controllers add. */
  readonly objects: JsonObject;
  readonly uids: ReadonlyMap<string, string | undefined>;
  /** What Helm's records say of the deployed revision, of which there should be one. */
  readonly deployed: Json[];
}

export async function snapshotOf(client: KubeClient, namespace: string): Promise<Snapshot> {
  const live = new Map<string, KubeObject>();
  const read = async (path: string, query: Record<string, string> = {}): Promise<JsonObject[]> => {
    const items = listAt(await client.request({ path, query }), 'items').filter(isKubeObject);
    const present = items.filter((item) => item.metadata.deletionTimestamp === undefined);
    for (const item of present) live.set(`${path.split('/').at(-1)}/${item.metadata.name}`, item);
    return present;
  };
  await read('/api/v1/namespaces', { fieldSelector: `metadata.name=${namespace}` });
  for (const [base, plural] of builtIn) await read(`${base}/namespaces/${namespace}/${plural}`);
  for (const crd of await read(crdsPath, { labelSelector: `${ownerLabel}=${namespace}` }))
    await read(`/apis/${groupOf(namespace)}/v1/${textAt(crd, 'spec', 'names', 'plural')}`);

  live.delete('configmaps/kube-root-ca.crt');
  const isRecord = ([key]: [string, JsonObject]): boolean => key.startsWith('secrets/sh.helm.release.');
  const objects = [...live].filter((entry) => !isRecord(entry));
  return {
    objects: Object.fromEntries(objects.map(([key, object]) => [key, contentOf(object)])),
    uids: new Map(objects.map(([key, object]) => [key, object.metadata.uid])),
    deployed: [...live].filter(isRecord).flatMap(([, record]) => deployedIn(record)),
  };
}

function contentOf({ metadata, status: _status, ...content }: KubeObject): JsonObject {
  const annotations = Object.entries(metadata.annotations ?? {}).filter(
    ([name]) => name !== 'deployment.kubernetes.io/revision',
  );
  return {
    ...content,
    labels: metadata.labels ?? {},
    annotations: Object.fromEntries(annotations),
  };
}

function deployedIn(record: JsonObject): Json[] {
  const packed = Buffer.from(atob(textAt(record, 'data', 'release') ?? ''), 'base64');
  const release = parseJson(gunzipSync(packed).toString());
  if (textAt(release, 'info', 'status') !== 'deployed') return [];
  return [
    {
      chart: valueAt(release, 'chart', 'metadata') ?? null,
      values: valueAt(release, 'config') ?? null,
      manifest: valueAt(release, 'manifest') ?? null,
      hooks: listAt(release, 'hooks').map((hook) => valueAt(hook, 'manifest') ?? null),
    },
  ];
}

export interface HookEvent {
  /** `ADDED` means that the hook ran, and `DELETED` that its delete policy removed it. */
  readonly type: string;
  readonly hook: string;
}

/** Does the work, and gives what a watch saw happen to the namespace's hooks meanwhile. */
export async function recordHookEvents<T>(
  client: KubeClient,
  namespace: string,
  work: () => Promise<T>,
): Promise<[T, HookEvent[]]> {
  const resource = await client.discovery.resolveKind('v1', 'ConfigMap');
  const labels = { [hookLabel]: namespace };
  // A watch gives events in order, so all of them lie between two marker objects that are created here.
  const writeMarker = async (): Promise<string> => {
    const metadata = { generateName: 'mark-', labels };
    const made = await client.create(
      { resource, namespace: 'default' },
      { apiVersion: 'v1', kind: 'ConfigMap', metadata },
    );
    return made.metadata.resourceVersion ?? '';
  };
  const stop = new AbortController();
  const options = {
    version: await writeMarker(),
    labelSelector: `${hookLabel}=${namespace}`,
    signal: stop.signal,
  };
  const collect = async (): Promise<HookEvent[]> => {
    const events: HookEvent[] = [];
    for await (const { type, object } of client.watch({ resource }, options)) {
      if (type === 'BOOKMARK') continue;
      if (object.metadata.namespace === 'default') break;
      events.push({ type, hook: `${object.metadata.name} (${textAt(object, 'data', 'ran')})` });
    }
    return events;
  };
  try {
    return await Promise.all([work().finally(writeMarker), collect()]);
  } finally {
    stop.abort();
  }
}

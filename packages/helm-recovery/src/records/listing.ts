import type { JsonObject } from '@belay/core';
import type { CallOptions } from '@belay/kube';
import type { HelmCluster } from '../cluster/helm-cluster.ts';
import { fromEachDriver, historyOf, readHistory, recordsIn, type History } from './history.ts';
import { revisionOf, type Driver } from './revision.ts';

/**
 * Every release's history, in one namespace or in all. Superseded revisions are most of the bytes and say
 * nothing about a deployed release, so there they come without their bodies.
 */
export async function listHistories(
  cluster: HelmCluster,
  namespace: string | undefined,
  calls: CallOptions,
): Promise<History[]> {
  const found = await fromEachDriver(cluster, (driver) =>
    partialHistories(cluster, driver, namespace, calls),
  );
  const byRelease = new Map<string, History>();
  for (const history of found.flat()) {
    const key = `${history.namespace} ${history.name}`;
    const first = byRelease.get(key);
    byRelease.set(key, first === undefined ? history : { ...first, inBothDrivers: true });
  }
  const histories = [...byRelease].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, history]) => history);
  return Promise.all(
    histories.map(async (history) =>
      history.revisions.at(-1)?.status === 'deployed' ? history : readHistory(cluster, history, calls),
    ),
  );
}

async function partialHistories(
  cluster: HelmCluster,
  driver: Driver,
  namespace: string | undefined,
  calls: CallOptions,
): Promise<History[]> {
  const { client } = cluster;
  const records = await recordsIn(cluster, driver, namespace, calls);
  // In this order, a record that is superseded between the two reads is seen twice rather than never.
  const current = await client.list(records, { ...calls, labelSelector: 'owner=helm,status!=superseded' });
  const superseded = { labelSelector: 'owner=helm,status=superseded', metadataOnly: true, pageSize: 5000 };
  const old = await client.list(records, { ...calls, ...superseded });

  const groups = new Map<string, Map<string, JsonObject>>();
  for (const item of [...old.items, ...current.items]) {
    const { name = '', namespace: itemNamespace, labels } = item.metadata;
    const key = `${itemNamespace}/${labels?.name ?? ''}`;
    const group = groups.get(key) ?? new Map<string, JsonObject>();
    groups.set(key, group.set(name, { ...item, kind: records.resource.kind }));
  }
  return [...groups].flatMap(([key, group]) => {
    const [inNamespace = '', name = ''] = key.split('/');
    const revisions = [...group.values()].map(revisionOf).filter(({ number }) => number > 0);
    if (!name || revisions.length === 0) return [];
    return historyOf(cluster, { name, namespace: inNamespace }, revisions);
  });
}

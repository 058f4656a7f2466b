import { BelayError, type ErrorCode } from '@belay/core';
import { hasStatus, type CallOptions, type Collection } from '@belay/kube';
import type { ConnectionFlags, HelmCluster } from '../cluster/helm-cluster.ts';
import { revisionOf, type Driver, type Revision } from './revision.ts';

export interface ReleaseId {
  readonly name: string;
  readonly namespace: string;
}

/** All that Helm has stored about one release. */
export interface History extends ReleaseId {
  readonly driver: Driver;
  /** Oldest first. Pruning leaves gaps. */
  readonly revisions: readonly Revision[];
  /** Whether the other driver holds a second history under the same name. */
  readonly inBothDrivers?: boolean | undefined;
  /** For the commands in remedies, so that they reach the same cluster. */
  readonly connectionFlags?: ConnectionFlags | undefined;
}

export function describeRelease({ name, namespace }: ReleaseId): string {
  return `release ${namespace}/${name}`;
}

export function releaseError(
  release: ReleaseId,
  code: ErrorCode,
  reason: string,
  remedy?: string,
): BelayError {
  return new BelayError(code, reason, { object: describeRelease(release), remedy });
}

/** Helm's rule for release names. It also makes the name safe in a label selector. */
export function isReleaseName(name: string): boolean {
  return name.length <= 53 && name.split('.').every((part) => /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(part));
}

export function releaseIn(cluster: HelmCluster, name: string, namespace = cluster.namespace): ReleaseId {
  if (!/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(namespace)) {
    throw new BelayError('InvalidName', `'${namespace}' is not a namespace's name`, {
      remedy: "Use at most 63 lower-case letters, digits and '-'.",
    });
  }
  if (isReleaseName(name)) return { name, namespace };
  throw new BelayError('InvalidName', `'${name}' is not a release name`, {
    remedy: "Use at most 53 lower-case letters, digits, '-' and '.'.",
  });
}

export async function recordsIn(
  { client }: HelmCluster,
  driver: Driver,
  namespace: string | undefined,
  calls: CallOptions,
): Promise<Collection> {
  const kind = driver === 'secret' ? 'Secret' : 'ConfigMap';
  return { resource: await client.discovery.resolveKind('v1', kind, calls), namespace };
}

/** Runs a read for each driver, the configured one first. Only that read has to be permitted. */
export function fromEachDriver<T>(
  cluster: HelmCluster,
  read: (driver: Driver) => Promise<T[]>,
): Promise<T[][]> {
  const drivers: Driver[] = [cluster.driver, cluster.driver === 'secret' ? 'configmap' : 'secret'];
  return Promise.all(
    drivers.map((driver) =>
      read(driver).catch((error: unknown) => {
        if (!hasStatus(error, 403)) throw error;
        if (driver !== cluster.driver) return [];
        const remedy = `Helm keeps its records in ${driver}s: get the right to list and change them.`;
        throw new BelayError('ApiRefused', error.reason, { remedy, cause: error });
      }),
    ),
  );
}

/** Looks under both drivers, because Helm with the wrong one starts a second history. */
export async function readHistory(
  cluster: HelmCluster,
  { name, namespace }: ReleaseId,
  calls: CallOptions = {},
): Promise<History> {
  const found = await fromEachDriver(cluster, async (driver) => {
    const records = await recordsIn(cluster, driver, namespace, calls);
    const labelSelector = `owner=helm,name=${name}`;
    const { items } = await cluster.client.list(records, { ...calls, labelSelector });
    return items.map(revisionOf).filter(({ number }) => number > 0);
  });
  const [revisions = [], other] = found.filter((list) => list.length > 0);
  return { ...historyOf(cluster, { name, namespace }, revisions), inBothDrivers: other !== undefined };
}

export function historyOf(cluster: HelmCluster, release: ReleaseId, revisions: readonly Revision[]): History {
  const kind = revisions[0]?.stored.kind;
  return {
    ...release,
    driver: kind === undefined ? cluster.driver : kind === 'Secret' ? 'secret' : 'configmap',
    revisions: revisions.toSorted((a, b) => a.number - b.number),
    connectionFlags: cluster.connectionFlags,
  };
}

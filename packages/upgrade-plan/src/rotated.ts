import { BelayError, checkShape, parseYaml, stringifyJson, textAt, type JsonObject } from '@belay/core';
import {
  contentsOf,
  readHistory,
  type HelmCluster,
  type PreparedUpgrade,
  type Release,
} from '@belay/helm-recovery';
import { describeTarget, hasStatus, type CallOptions, type KubeClient, type Target } from '@belay/kube';
import { keptValues, ledgerSchema, type Ledger, type Overrides } from './ledger.ts';

/** The values of each of a release's revisions, newest first. */
async function storedValues(
  cluster: HelmCluster,
  release: Release,
  calls: CallOptions,
): Promise<JsonObject[]> {
  const { revisions } = await readHistory(cluster, release, calls);
  return revisions
    .toReversed()
    .flatMap((revision) => contentsOf(revision) ?? [])
    .map(({ values }) => values);
}

/** The rotated certificates that this upgrade would otherwise put back. Unless `expected`, no right to look means none. */
export async function rotatedValues(
  cluster: HelmCluster,
  upgrade: PreparedUpgrade,
  { expected, calls }: { readonly expected: boolean; readonly calls: CallOptions },
): Promise<{ readonly kept: Overrides; readonly stored: JsonObject | undefined }> {
  const ledger = await readLedger(cluster.client, upgrade.release, calls).catch((error: unknown) => {
    if (expected || !hasStatus(error, 403)) throw error;
    return [];
  });
  if (ledger.length === 0) return { kept: new Map(), stored: undefined };
  const stored = await storedValues(cluster, upgrade.release, calls);
  const given = upgrade.givesValues ? await upgrade.givenValues() : {};
  return { kept: keptValues(ledger, given, stored), stored: stored[0] };
}

export async function readLedger(client: KubeClient, release: Release, calls: CallOptions): Promise<Ledger> {
  const target = await ledgerOf(client, release, calls);
  const found = await client.find(target, calls);
  if (found === undefined) return [];
  const { value } = checkShape(ledgerSchema, parseYaml(textAt(found, 'data', 'ledger') ?? '')[0]?.value);
  if (value !== undefined && textAt(found, 'data', 'format') === '1') return value;
  throw new BelayError('UnexpectedReply', 'this is not a record of rotations in format 1', {
    object: describeTarget(target),
    remedy: 'Use the Belay that wrote it, or delete it to go by the values files again.',
  });
}

export async function writeLedger(
  client: KubeClient,
  release: Release,
  ledger: Ledger,
  calls: CallOptions,
): Promise<void> {
  const target = await ledgerOf(client, release, calls);
  const data = { format: '1', ledger: stringifyJson(ledger, 2) };
  const body = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: target.name }, data };
  await client.patch(target, 'apply', body, { ...calls, query: { fieldManager: 'belay', force: 'true' } });
}

async function ledgerOf(
  { discovery }: KubeClient,
  { name, namespace }: Release,
  calls: CallOptions,
): Promise<Target> {
  return {
    resource: await discovery.resolveKind('v1', 'ConfigMap', calls),
    namespace,
    name: `belay-certs-${name}`,
  };
}

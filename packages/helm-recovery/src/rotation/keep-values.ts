import { BelayError } from '@belay/core';
import { hasStatus, type CallOptions } from '@belay/kube';
import type { HelmCluster } from '../cluster/helm-cluster.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { valueIn } from '../inputs/value-path.ts';
import { describeRelease, readHistory, type History } from '../records/history.ts';
import { diffBaseOf, neverWorked } from '../records/lineage.ts';
import { labelOf, statusOf, valuesOf, type Revision } from '../records/revision.ts';
import { configMapName, readRotationHistory } from './store.ts';
import { keptValues, restoredPaths, type RotationHistory, type ValueOverrides } from './rotation-history.ts';

/** On the records of a release that has a ledger, so that one who may not read the ledger still knows of it. */
export const rotatedLabel = 'belay/rotated';

export interface Rotated {
  readonly upgrade: PreparedUpgrade;
  /** The values that it has beyond those given. They hold private keys. */
  readonly kept: ValueOverrides;
  readonly wasRotated: boolean;
}

/**
 * The upgrade with the certificates that rotations have put in the release, wherever it gives none or gives
 * what they replaced. Rejects if a replaced certificate would come back all the same.
 */
export async function withRotatedValues(
  given: PreparedUpgrade,
  calls: CallOptions,
  known?: History,
): Promise<Rotated> {
  const history = known ?? (await readHistory(given.cluster, given.release, calls));
  const rotations = await ledgerOf(given.cluster, history, calls);
  if (rotations.length === 0) return { upgrade: given, kept: new Map(), wasRotated: false };

  const base = diffBaseOf(history);
  const stored = history.revisions.toReversed().filter(({ body }) => body !== undefined);
  const kept = keptValues(rotations, await given.givenValues(), stored.map(valuesOf));
  const upgrade = await given.overriding(kept, base && valuesOf(base));
  const next = await upgrade.givenValues();
  const restored = restoredPaths(rotations, next, valuesOf(base));
  if (restored.length > 0)
    throw refusal(
      history,
      `the value ${restored.join(', ')} holds a certificate that a rotation has replaced`,
    );
  // The chart's own default may be the very certificate that was replaced.
  const lost = rotations.flatMap(({ paths: [path = ''] }) => (base || valueIn(next, path) ? [] : path));
  if (lost.length > 0)
    throw refusal(
      history,
      `the rotated value ${lost.join(', ')} went with the release when it was uninstalled`,
    );
  return { upgrade, kept, wasRotated: true };
}

/** The values in which a rollback to this revision would bring back a certificate that a rotation has replaced. */
export async function restoredByRollback(
  cluster: HelmCluster,
  history: History,
  target: Revision,
  calls: CallOptions,
): Promise<string[]> {
  const latest = history.revisions.findLast((revision) => !neverWorked(revision) && statusOf(revision));
  if (latest === undefined || latest.number === target.number) return [];
  return restoredPaths(await ledgerOf(cluster, history, calls), valuesOf(target), valuesOf(latest));
}

/** Empty for a release that was never rotated. */
async function ledgerOf(
  cluster: HelmCluster,
  history: History,
  calls: CallOptions,
): Promise<RotationHistory> {
  try {
    return await readRotationHistory(cluster.client, history, calls);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    if (!history.revisions.some((revision) => labelOf(revision, rotatedLabel))) return [];
    throw new BelayError(
      'ApiRefused',
      `cannot tell which certificates a rotation has replaced: ${error.reason}`,
      {
        object: describeRelease(history),
        remedy: `Get the right to read the ConfigMap ${configMapName(history)}.`,
        cause: error,
      },
    );
  }
}

function refusal(history: History, reason: string): BelayError {
  const forget = commandsFor(history).kubectl('delete', 'configmap', configMapName(history));
  return new BelayError('InvalidCertificate', reason, {
    object: describeRelease(history),
    remedy: `Give a current certificate there. To go by these values all the same, forget the rotations: ${forget}`,
  });
}

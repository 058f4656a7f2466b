import { BelayError } from '@belay/core';
import { hasStatus, type CallOptions, type KubeClient } from '@belay/kube';
import { commandsFor } from '../diagnosis/commands.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { valueIn } from '../inputs/value-path.ts';
import type { RequestScope } from '../live/objects.ts';
import { describeRelease, readHistory, releaseError, type History } from '../records/history.ts';
import { diffBaseOf, neverWorked } from '../records/lineage.ts';
import type { Revision } from '../records/revision.ts';
import { keptValues, restoredPaths, type RotationHistory, type ValueOverrides } from './rotation-history.ts';
import { configMapName, readRotationHistory } from './store.ts';

/** Labels the records of a rotated release, so that a user who may not read its ConfigMap still knows of the rotation. */
export const rotatedLabel = 'belay/rotated';

export interface Rotated {
  readonly upgrade: PreparedUpgrade;
  /** The rotated values that were added to the given ones. They hold private keys. */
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
  const rotations = await rotationsOf(given.cluster.client, history, calls);
  if (rotations.length === 0) return { upgrade: given, kept: new Map(), wasRotated: false };

  const base = diffBaseOf(history);
  const stored = history.revisions.toReversed().flatMap(({ body, values }) => (body ? [values] : []));
  const kept = keptValues(rotations, await given.givenValues(), stored);
  const upgrade = await given.overriding(kept, base?.values);
  const next = await upgrade.givenValues();
  const restored = restoredPaths(rotations, next, base?.values ?? {});
  const replaced = `the value ${restored.join(', ')} holds a certificate that a rotation has replaced`;
  if (restored.length > 0) throw refusal(history, replaced);
  // The chart's own default may be the very certificate that was replaced.
  const lost = rotations.flatMap(({ paths: [path = ''] }) => (base || valueIn(next, path) ? [] : path));
  const reason = `the rotated value ${lost.join(', ')} went with the release when it was uninstalled`;
  if (lost.length > 0) throw refusal(history, reason);
  return { upgrade, kept, wasRotated: true };
}

/** The values in which a rollback to this revision would bring back a certificate that a rotation has replaced. */
export async function restoredByRollback(
  { client, calls }: RequestScope,
  history: History,
  target: Revision,
): Promise<string[]> {
  const latest = history.revisions.findLast((revision) => !neverWorked(revision) && revision.status);
  if (latest === undefined || latest.number === target.number) return [];
  return restoredPaths(await rotationsOf(client, history, calls), target.values, latest.values);
}

/** Empty for a release that was never rotated. */
async function rotationsOf(
  client: KubeClient,
  history: History,
  calls: CallOptions,
): Promise<RotationHistory> {
  try {
    return await readRotationHistory(client, history, calls);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    if (!history.revisions.some((revision) => revision.labels[rotatedLabel])) return [];
    const reason = `cannot tell which certificates a rotation has replaced: ${error.reason}`;
    const remedy = `Get the right to read the ConfigMap ${configMapName(history)}.`;
    throw new BelayError('ApiRefused', reason, { object: describeRelease(history), remedy, cause: error });
  }
}

function refusal(history: History, reason: string): BelayError {
  const forget = commandsFor(history).kubectl('delete', 'configmap', configMapName(history));
  const remedy = `Give a current certificate there. To go by these values all the same, forget the rotations: ${forget}`;
  return releaseError(history, 'InvalidCertificate', reason, remedy);
}

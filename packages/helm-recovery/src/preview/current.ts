import { BelayError, type JsonObject } from '@belay/core';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import type { History } from '../records/history.ts';
import { objectsIn } from '../records/manifest.ts';
import { labelOf, manifestOf, statusOf } from '../records/revision.ts';
import { findLive, type Site } from '../survey/live.ts';
import { kubernetesVersion, rehearse, rendersTheSame } from './render.ts';

/** Later revisions inherit a label, so its value names the one revision that it is true of. */
const inputsLabel = 'belay/inputs';

/** The label that lets a later run know a revision by its inputs, where this Helm takes labels. */
export async function inputsMark(
  upgrade: PreparedUpgrade,
  revision: number,
  { calls }: Site,
): Promise<string | undefined> {
  const digest =
    upgrade.version.takesLabels && (await upgrade.digest(await kubernetesVersion(upgrade, calls)));
  return digest ? `${inputsLabel}=v2.${revision}.${digest}` : undefined;
}

/**
 * Whether an upgrade would change nothing. The same inputs count, even if the chart renders a new random
 * password each time; so does the same rendering, whoever wrote the release. Not if an object is gone.
 */
export async function isCurrent(upgrade: PreparedUpgrade, history: History, site: Site): Promise<boolean> {
  const newest = history.revisions.at(-1);
  if (newest === undefined || statusOf(newest) !== 'deployed') return false;
  const same =
    (await inputsMark(upgrade, newest.number, site)) === `${inputsLabel}=${labelOf(newest, inputsLabel)}` ||
    rendersTheSame(newest.body, await rehearse(upgrade, history, site.calls));
  if (!same) return false;
  // A finished Job may have been collected.
  const lasting = objectsIn(manifestOf(newest), ({ kind }) => kind !== 'Job');
  return !(await Promise.all(lasting.map((object) => isGone(site, object)))).includes(true);
}

async function isGone(site: Site, object: JsonObject): Promise<boolean> {
  try {
    return (await findLive(site, object)) === undefined;
  } catch (error) {
    // Nothing can be learnt there, and no upgrade could write there either.
    if (error instanceof BelayError && error.code === 'GroupUnavailable') return false;
    throw error;
  }
}

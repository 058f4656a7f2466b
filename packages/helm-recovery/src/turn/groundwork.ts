import { textAt } from '@belay/core';
import { hasStatus } from '@belay/kube';
import { managedByController } from '../diagnosis/controllers.ts';
import { diagnose } from '../diagnosis/diagnose.ts';
import { mentions } from '../inputs/mentions.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { checkInputs } from '../preview/preflight.ts';
import type { History } from '../records/history.ts';
import { objectsIn } from '../records/manifest.ts';
import { manifestOf } from '../records/revision.ts';
import { unavailableApis } from '../survey/apis.ts';
import { applyCrd, differingCrds } from '../survey/crds.ts';
import { awaitReady } from '../survey/workloads.ts';
import type { Failed } from './attempt.ts';
import type { Turn } from './turn.ts';

/** One who may not read or change a namespace may still work in it. If it is not there, the next request says so. */
function unlessRefused(error: unknown): undefined {
  if (!hasStatus(error, 403, 409)) throw error;
}

/** Helm would do this itself, but the Lease has to live there before Helm starts. */
export async function createNamespace(turn: Turn, upgrade: PreparedUpgrade): Promise<void> {
  const { namespace: name } = turn.release;
  await turn.survey(async ({ client, calls }) => {
    const resource = await client.discovery.resolveKind('v1', 'Namespace', calls);
    if (await client.find({ resource, name }, calls).catch(unlessRefused)) return;
    await checkInputs(upgrade, calls);
    await client.create({ resource }, { metadata: { name, labels: { name } } }, calls).catch(unlessRefused);
  });
}

/** Helm 4 applies the namespace of an install server-side, so one that exists gets the label too. Selectors use it. */
export async function labelNamespace(turn: Turn): Promise<void> {
  const { namespace: name } = turn.release;
  await turn.survey(async ({ client, calls }) => {
    const target = { resource: await client.discovery.resolveKind('v1', 'Namespace', calls), name };
    const found = await client.find(target, calls).catch(unlessRefused);
    if (found === undefined || textAt(found, 'metadata', 'labels', 'name') !== undefined) return;
    await client.patch(target, 'merge', { metadata: { labels: { name } } }, calls).catch(unlessRefused);
  });
}

export function warnOfSurroundings(turn: Turn, history: History): void {
  const { cluster, patience } = turn;
  if (history.driver !== cluster.driver) {
    patience.warn(`its records are in ${history.driver}s, so Helm is run with HELM_DRIVER=${history.driver}`);
  }
  const managed = managedByController(history);
  if (managed) patience.warn(`${managed.reason}. ${managed.remedy}`);
  if (history.twinned)
    for (const { reason, remedy } of diagnose(history).findings) patience.warn(`${reason}. ${remedy}`);
}

/**
 * To `.Capabilities`, an API that is down is not there, so a chart that asks for it would drop the objects that
 * need it. Any other chart goes ahead, and so does the release that serves the API, which may be what mends it.
 */
export async function checkApis(
  turn: Turn,
  upgrade: PreparedUpgrade,
  history: History,
): Promise<Failed | undefined> {
  for (const { name, group, reason, remedy } of await turn.ask((calls) =>
    unavailableApis(turn.cluster.client, calls),
  )) {
    const asks = new RegExp(`apiVersions\\.has.*["\`]${group.replaceAll('.', '\\.')}/`, 'i');
    const services = objectsIn(manifestOf(history.revisions.at(-1)), ({ kind }) => kind === 'APIService');
    if (!services.some((own) => textAt(own, 'metadata', 'name') === name) && (await mentions(upgrade, asks)))
      return {
        failure: 'transient',
        reason: `${reason}, and the chart would render as if the cluster did not have it`,
        remedy,
      };
    turn.patience.warn(`${reason}. ${remedy}`);
  }
  return undefined;
}

export async function applyCrds(
  turn: Turn,
  upgrade: PreparedUpgrade,
  { onlyMissing = false } = {},
): Promise<void> {
  await turn.survey(async (site) => {
    const crds = (await differingCrds(upgrade, site.calls)).filter(
      ({ state }) => !onlyMissing || state === 'missing',
    );
    for (const crd of crds) {
      turn.changed = true;
      await applyCrd(upgrade, crd, site.calls);
      turn.patience.say(`applied the CRD ${crd.target.name}`);
    }
    await awaitReady(
      site,
      crds.map(({ wanted }) => wanted),
      (unready) => turn.patience.say(`waiting for ${unready[0]}`),
    );
  });
}

import { textAt } from '@belay/core';
import { hasStatus } from '@belay/kube';
import { managedByController } from '../diagnosis/controllers.ts';
import { diagnose } from '../diagnosis/diagnose.ts';
import { chartMentions } from '../inputs/chart-sources.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { checkInputs } from '../preview/preflight.ts';
import type { History } from '../records/history.ts';
import { objectsIn } from '../manifests/manifest.ts';
import { manifestOf } from '../records/revision.ts';
import { unavailableApis } from '../live/apis.ts';
import { applyCrd, differingCrds } from '../live/crds.ts';
import { awaitReady } from '../live/workloads.ts';
import type { HelmFailure } from '../session/run-helm.ts';
import type { ReleaseSession } from '../session/release-session.ts';

/** One who may not read or change a namespace may still work in it. If it is not there, the next request says so. */
function unlessRefused(error: unknown): undefined {
  if (!hasStatus(error, 403, 409)) throw error;
}

/** Helm would do this itself, but the Lease has to live there before Helm starts. */
export async function createNamespace(session: ReleaseSession, upgrade: PreparedUpgrade): Promise<void> {
  const { namespace: name } = session.release;
  await session.survey(async ({ client, calls }) => {
    const resource = await client.discovery.resolveKind('v1', 'Namespace', calls);
    if (await client.find({ resource, name }, calls).catch(unlessRefused)) return;
    await checkInputs(upgrade, calls);
    await client.create({ resource }, { metadata: { name, labels: { name } } }, calls).catch(unlessRefused);
  });
}

/** Helm 4 applies the namespace of an install server-side, so one that exists gets the label too. Selectors use it. */
export async function labelNamespace(session: ReleaseSession): Promise<void> {
  const { namespace: name } = session.release;
  await session.survey(async ({ client, calls }) => {
    const target = { resource: await client.discovery.resolveKind('v1', 'Namespace', calls), name };
    const found = await client.find(target, calls).catch(unlessRefused);
    if (found === undefined || textAt(found, 'metadata', 'labels', 'name') !== undefined) return;
    await client.patch(target, 'merge', { metadata: { labels: { name } } }, calls).catch(unlessRefused);
  });
}

export function warnOfSurroundings(session: ReleaseSession, history: History): void {
  const { cluster, patience } = session;
  if (history.driver !== cluster.driver) {
    patience.warn(`its records are in ${history.driver}s, so Helm is run with HELM_DRIVER=${history.driver}`);
  }
  const managed = managedByController(history);
  if (managed) patience.warn(`${managed.reason}. ${managed.remedy}`);
  if (history.inBothDrivers)
    for (const { reason, remedy } of diagnose(history).findings) patience.warn(`${reason}. ${remedy}`);
}

/**
 * To `.Capabilities`, an API that is down is not there, so a chart that asks for it would drop the objects that
 * need it. Any other chart goes ahead, and so does the release that serves the API, which may be what mends it.
 */
export async function checkApis(
  session: ReleaseSession,
  upgrade: PreparedUpgrade,
  history: History,
): Promise<HelmFailure | undefined> {
  for (const { name, group, reason, remedy } of await session.ask((calls) =>
    unavailableApis(session.cluster.client, calls),
  )) {
    const asks = new RegExp(`apiVersions\\.has.*["\`]${group.replaceAll('.', '\\.')}/`, 'i');
    const services = objectsIn(manifestOf(history.revisions.at(-1)), ({ kind }) => kind === 'APIService');
    if (
      !services.some((own) => textAt(own, 'metadata', 'name') === name) &&
      (await chartMentions(upgrade, asks))
    )
      return {
        failure: 'transient',
        reason: `${reason}, and the chart would render as if the cluster did not have it`,
        remedy,
      };
    session.patience.warn(`${reason}. ${remedy}`);
  }
  return undefined;
}

export async function applyCrds(
  session: ReleaseSession,
  upgrade: PreparedUpgrade,
  { onlyMissing = false } = {},
): Promise<void> {
  await session.survey(async (scope) => {
    const crds = (await differingCrds(upgrade, scope.calls)).filter(
      ({ state }) => !onlyMissing || state === 'missing',
    );
    for (const crd of crds) {
      session.changed = true;
      await applyCrd(upgrade, crd, scope.calls);
      session.patience.say(`applied the CRD ${crd.target.name}`);
    }
    await awaitReady(
      scope,
      crds.map(({ wanted }) => wanted),
      (unready) => session.patience.say(`waiting for ${unready[0]}`),
    );
  });
}

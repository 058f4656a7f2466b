import { hasStatus } from '@belay/kube';
import { managedByController } from '../diagnosis/controllers.ts';
import { diagnose } from '../diagnosis/diagnose.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { checkInputs } from '../preview/preflight.ts';
import type { History } from '../records/history.ts';
import { unavailableApis } from '../survey/apis.ts';
import { applyCrd, differingCrds } from '../survey/crds.ts';
import { awaitReady } from '../survey/workloads.ts';
import type { Turn } from './turn.ts';

/** Helm would do this itself, but the Lease has to live there before Helm starts. */
export async function createNamespace(turn: Turn, upgrade: PreparedUpgrade): Promise<void> {
  const { namespace: name } = turn.release;
  await turn.survey(async ({ client, calls }) => {
    const resource = await client.discovery.resolveKind('v1', 'Namespace', calls);
    // One who may not read or create it may still work in it. If it is not there, the next request says so.
    const unlessRefused = (error: unknown): undefined => {
      if (!hasStatus(error, 403, 409)) throw error;
    };
    if (await client.find({ resource, name }, calls).catch(unlessRefused)) return;
    await checkInputs(upgrade, calls);
    await client.create({ resource }, { metadata: { name, labels: { name } } }, calls).catch(unlessRefused);
  });
}

export async function warnOfSurroundings(turn: Turn, history: History): Promise<void> {
  const { cluster, patience } = turn;
  if (history.driver !== cluster.driver) {
    patience.warn(`its records are in ${history.driver}s, so Helm is run with HELM_DRIVER=${history.driver}`);
  }
  const unavailable = await turn.ask((calls) => unavailableApis(cluster.client, calls));
  for (const { reason, remedy } of unavailable) patience.warn(`${reason}. ${remedy}`);
  const managed = managedByController(history);
  if (managed) patience.warn(`${managed.reason}. ${managed.remedy}`);
  if (history.twinned)
    for (const { reason, remedy } of diagnose(history).findings) patience.warn(`${reason}. ${remedy}`);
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

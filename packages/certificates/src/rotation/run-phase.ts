import { sleep } from '@belay/core';
import { describeWorkload } from '../cluster/objects.ts';
import { digestsOf, rolledWorkloads, type Digests } from '../delivery/digests.ts';
import { writeFiles } from '../delivery/files.ts';
import { upgradeComponent, upgradeOrder } from '../delivery/helm-upgrade.ts';
import { runCommand } from '../delivery/hooks.ts';
import type { WorkloadRestart } from '../delivery/restart-order.ts';
import { awaitRollout, findRestarts, restartWorkload } from '../delivery/rollout.ts';
import {
  copyToNode,
  describeStaticPod,
  nodesToCopy,
  podsToRestart,
  restartStaticPods,
} from '../delivery/static-pods.ts';
import { adminAuthorities, updateAdminKubeconfig } from '../files/admin-kubeconfig.ts';
import { componentsAmong } from '../inventory/locations.ts';
import { readSnapshot, type PlanSnapshot } from '../inventory/snapshot.ts';
import { journalCertificate, type Journal } from '../phases/journal.ts';
import { locationsOf, phaseOf, type RotationPhase } from '../phases/phase.ts';
import { checkControlPlane, observeNodes } from '../preflight/control-plane.ts';
import { checkRelease } from '../preflight/release.ts';
import { awaitCaBundles, awaitRootBundles } from '../verify/bundles.ts';
import { awaitAccepted, awaitRejected } from '../verify/client-certificate.ts';
import { expectDeployed } from '../verify/deployed.ts';
import { awaitServed } from '../verify/served.ts';
import { awaitSigningKey } from '../verify/tokens.ts';
import { editBundle } from '../x509/bundle.ts';
import { toPem } from '../x509/pem.ts';
import { timeoutOf, type RotationContext } from './context.ts';

/** Each API server reads a changed caBundle from its own cache, and gives no sign when it has. */
const cacheDelay = 2000;

/** Runs the journal's current phase from wherever an earlier run left it. Every step is safe to repeat. */
export async function runPhase(
  context: RotationContext,
  stored: Journal,
): Promise<{ phase: RotationPhase; restarted: string[] }> {
  const { session, plan, folder, journalFile, isDown } = context;
  const initial = await readSnapshot(context);
  const phase = phaseOf(stored.phase, stored, plan, initial);
  const before = { ...digestsOf(componentsAmong(locationsOf(phase)), initial), ...stored.before };
  const journal = { ...stored, before };
  const timeout = timeoutOf(context);
  await journalFile.save(journal);

  if (phase.name === 'finish') await awaitAllServed(context, phase);
  await updateOwnKubeconfig(context, phase, journal);
  const backupOf = (file: string): string => journalFile.backupOf(file, journal.id);
  await writeFiles(context, phase, initial, backupOf);
  for (const node of nodesToCopy(context, phase)) await copyToNode(context, node);
  await runHooks(context, phase, journal);
  // Nothing is known to run on these files, so there is nothing to restart or to ask.
  if (isDown && context.staticPods.length === 0) return { phase, restarted: [] };
  const staticPods = podsToRestart(phase, context.staticPods, folder);
  const key = `rotation-${restartKeyOf(journal)}-${phase.clients.length}`;
  await restartStaticPods(context, staticPods, { key, timeout, isDown, backupOf });
  if (isDown) {
    const seen = { folder, pods: context.staticPods, live: await observeNodes(context) };
    for (const warning of checkControlPlane(plan, phase, journal, seen)) session.warn(warning);
  }
  const snapshot = (await upgradeComponents(context, phase, before)) ?? initial;

  const restarts = await findRestarts(session, phase, snapshot, before);
  const restart = async (stages: readonly WorkloadRestart['stage'][]): Promise<void> => {
    for (const { workload, stage, rolled } of restarts)
      if (!rolled && stages.includes(stage))
        await restartWorkload(session, workload, restartKeyOf(journal), timeout);
  };
  await restart(['verifier']);
  if (phase.trust) await awaitRootBundles(session, phase, timeout);
  await restart(['listed', 'presenter']);

  const leaves = journal.leaves.map(({ certificate }) => journalCertificate(certificate));
  if (phase.trust) await awaitCaBundles(session, phase, leaves, timeout);
  if (phase.trust && phase.name === 'trust') await sleep(cacheDelay, session.signal);
  await awaitAllServed(context, phase);
  // This comes late, since a controller may write its own certificate over the new one as it starts.
  await expectDeployed(session, phase, snapshot);
  if (phase.signingKey) await awaitSigningKey(session, phase.name, phase.signingKey, timeout);
  if (journal.admin && phase.name === 'finish') await awaitRejected(session, journal.admin.old, timeout);
  else if (journal.admin) await awaitAccepted(session, journal.admin.next, timeout);
  const workloads = restarts.map(({ workload }) => describeWorkload(workload));
  return { phase, restarted: [...staticPods.map(describeStaticPod), ...workloads] };
}

async function updateOwnKubeconfig(
  context: RotationContext,
  { trust, admin }: RotationPhase,
  { id, kind }: Journal,
): Promise<void> {
  const { session, updatesKubeconfig } = context;
  const { access } = session.cluster;
  const { authority, client } = access.origin ?? {};
  if (trust && updatesKubeconfig && authority) {
    session.progress(`updating the authority in ${authority.file}`);
    await updateAdminKubeconfig(authority, toPem(editBundle(adminAuthorities(access), trust)), id);
  }
  if (admin && client) {
    // A certificate that the server does not accept yet would lock the admin out.
    if (kind === 'replace') await awaitAccepted(session, admin, timeoutOf(context));
    session.progress(`updating the client certificate in ${client.file}`);
    await updateAdminKubeconfig(client, admin, id);
  }
}

async function runHooks(context: RotationContext, { hooks }: RotationPhase, journal: Journal): Promise<void> {
  const { session, plan, journalFile } = context;
  const hooksRun = [...journal.hooksRun];
  for (const hook of hooks.filter((name) => !journal.hooksRun.includes(name))) {
    session.progress(`running the ${hook} hook`);
    await runCommand(context, plan.hooks[hook] ?? [], `${hook} hook`, { BELAY_PHASE: hook });
    hooksRun.push(hook);
    await journalFile.save({ ...journal, hooksRun });
  }
}

/** Resolves to a snapshot from after the last upgrade, if there was any. */
async function upgradeComponents(
  context: RotationContext,
  phase: RotationPhase,
  before: Digests,
): Promise<PlanSnapshot | undefined> {
  let upgraded: PlanSnapshot | undefined;
  for (const prepared of upgradeOrder(phase, context.ready)) {
    const { id } = prepared.component;
    const snapshot = await readSnapshot(context);
    const [release, known] = [snapshot.release(id), context.checked.get(id)];
    const isChecked = known?.renderer && known.revision === release.number;
    const checked = isChecked ? known : await checkRelease(context, prepared, snapshot, [phase]);
    await upgradeComponent(context, prepared, phase, { ...checked, release });
    upgraded = await readSnapshot(context);
    // The first check covered every phase, so it still holds. A repeated check covers only this phase.
    if (isChecked) context.checked.set(id, { ...known, revision: upgraded.release(id).number });
    // Wait only for what Helm rolls: a pod that is down with an expired certificate needs its restart first.
    for (const workload of rolledWorkloads(id, upgraded, before))
      await awaitRollout(context.session, workload, timeoutOf(context, id));
  }
  return upgraded;
}

async function awaitAllServed(context: RotationContext, phase: RotationPhase): Promise<void> {
  for (const served of phase.served) {
    const entry = context.plan.certificates.find(({ name }) => name === served.name);
    await awaitServed(context.session, served, timeoutOf(context, entry?.component));
  }
}

/** The key includes the number of leaf certificates, since one that is added to the plan midway needs another restart. */
function restartKeyOf({ id, phase, leaves }: Journal): string {
  return phase === 'issue' ? `${id}-${phase}-${leaves.length}` : `${id}-${phase}`;
}

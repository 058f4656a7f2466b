import { resolve } from 'node:path';
import { metadataOf } from '@belay/core';
import type { ReadyComponent } from '@belay/plan-components';
import { describeWorkload, isJobOrPod } from '../cluster/objects.ts';
import { upgradeOrder } from '../delivery/helm-upgrade.ts';
import { checkCommand } from '../delivery/hooks.ts';
import { findRestarts } from '../delivery/rollout.ts';
import { annotatedManifest, describeStaticPod, nodesToCopy, podsToRestart } from '../delivery/static-pods.ts';
import { summarize } from '../errors.ts';
import { adminKubeconfigWith } from '../files/admin-kubeconfig.ts';
import { checkWritable } from '../files/atomic-file.ts';
import { isAmong } from '../files/kubeconfig-file.ts';
import { filesAmong } from '../inventory/locations.ts';
import type { PlanSnapshot } from '../inventory/snapshot.ts';
import { journalCertificate, type Journal, type PhaseName } from '../phases/journal.ts';
import { valueOverridesOf } from '../phases/overrides.ts';
import { locationsOf, type AuthorityChange, type RotationPhase } from '../phases/phase.ts';
import { checkFiles } from '../preflight/files.ts';
import { runsOnUpgrade } from '../preflight/rendered-objects.ts';
import { checkSignersListed } from '../preflight/signing-key.ts';
import { isTrustedByPods } from '../verify/bundles.ts';
import { dayOf, expiryOf } from '../x509/certificate.ts';
import type { RotationContext } from './context.ts';

export interface PhasePreview {
  readonly name: PhaseName;
  /** In order, for people to read. They hold no certificate or key. */
  readonly steps: readonly string[];
}

/** What a phase will do. Rejects if a file could not be written, or a hook or a restart could not be done. */
export async function previewPhase(
  context: RotationContext,
  phase: RotationPhase,
  journal: Journal,
  snapshot: PlanSnapshot,
): Promise<PhasePreview> {
  const { session, plan, folder, ready, updatesKubeconfig, isDown } = context;
  const { authority, client } = session.cluster.access.origin ?? {};
  const { name, change, trust, admin } = phase;
  for (const hook of phase.hooks) await checkCommand(context, plan.hooks[hook] ?? [], `${hook} hook`);
  const [nodes, staticPods] = [nodesToCopy(context, phase), podsToRestart(phase, context.staticPods, folder)];
  for (const node of nodes) await checkCommand(context, node.copy ?? [], `copy command of ${node.name}`);
  for (const { file } of staticPods) await checkWritable(resolve(folder, file));
  await checkFiles(context, phase, journal, snapshot);
  // These edits are only tried, not written.
  if (updatesKubeconfig && authority) await adminKubeconfigWith(authority, 'sample');
  if (admin && client) await adminKubeconfigWith(client, admin);
  for (const pod of staticPods) await annotatedManifest(pod, folder, 'sample');

  const restarts = isDown ? [] : await findRestarts(session, phase, snapshot);
  if (phase.signingKey && name === 'issue' && phase.hooks.length === 0)
    await checkSignersListed(context, restarts);
  const restartSteps = (isEarly: boolean): string[] =>
    restarts
      .filter(({ stage }) => (stage === 'verifier') === isEarly)
      .map(({ workload }) => `restart ${describeWorkload(workload)}`);
  const upgradeStep = ({ component: { id } }: ReadyComponent): string => {
    const paths = [...valueOverridesOf(id, [phase]).keys()].join(', ');
    const hooks = snapshot.release(id).hooks().filter(runsOnUpgrade).filter(isJobOrPod);
    const names = summarize(hooks.flatMap((hook) => metadataOf(hook).name ?? []));
    return `upgrade ${id} with ${paths}${names && `; its chart has the upgrade hooks ${names}`}`;
  };
  const issueStep = ({ name: leaf, certificate }: Journal['leaves'][number]): string =>
    `issue ${leaf} with a new key, valid until ${dayOf(expiryOf(journalCertificate(certificate)))}`;
  const isPublished = change && trust && !isDown && (await isTrustedByPods(session, change.old));
  const hasOwnStep = (file: string | undefined): boolean => isAmong(file, phase.kubeconfigs, folder);
  const steps = [
    change && trust && authorityStep(name, change),
    phase.signingKey && signingKeySteps[name],
    phase.clients.flatMap(({ name: file, next }) =>
      file ? issueStep({ name: `the client in ${file}`, ...next }) : [],
    ),
    name === 'issue' && journal.leaves.map(issueStep),
    trust &&
      updatesKubeconfig &&
      !hasOwnStep(authority?.file) &&
      `update the authority in ${authority?.file}`,
    admin && !hasOwnStep(client?.file) && `update the client certificate in ${client?.file}`,
    filesAmong(locationsOf(phase)).map((file) => `write ${file}`),
    phase.kubeconfigs.map(({ file }) => `update the kubeconfig ${file}`),
    nodes.map((node) => `copy ${node.folder} to the node ${node.name}: ${node.copy?.[0]}`),
    phase.hooks.map((hook) => `run the ${hook} hook: ${plan.hooks[hook]?.[0]}`),
    staticPods.map((pod) => `restart ${describeStaticPod(pod)}, by an annotation in ${pod.file}`),
    upgradeOrder(phase, ready).map(upgradeStep),
    restartSteps(true),
    isPublished && 'wait until kube-root-ca.crt and token Secrets have the bundle',
    restartSteps(false),
    phase.served.map((served) => `check that ${served.address} serves ${served.name}`),
  ];
  return { name, steps: steps.flat().filter((step) => typeof step === 'string') };
}

const signingKeySteps: Readonly<Record<PhaseName, string>> = {
  trust: 'verify service-account tokens with both the old key and a new one',
  issue: 'sign service-account tokens with the new key',
  finish: 'stop verifying service-account tokens with the old key',
};

function authorityStep(phase: PhaseName, { entry: { name }, next }: AuthorityChange): string {
  const validity = `valid until ${dayOf(expiryOf(next))}`;
  if (phase === 'trust') return `trust both the old authority ${name} and a new one, ${validity}`;
  if (phase === 'issue') return `renew the authority ${name} with the same key, ${validity}`;
  return `stop trusting the old authority ${name}`;
}

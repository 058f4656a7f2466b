import { textAt } from '@belay/core';
import { listOf } from '../cluster/objects.ts';
import { checkHook } from '../delivery/hooks.ts';
import { findRestarts } from '../delivery/restart-order.ts';
import { describeWorkload } from '../delivery/rollout.ts';
import { checkEditable } from '../files/admin-kubeconfig.ts';
import type { Holdings } from '../inventory/snapshot.ts';
import { checkFiles } from '../preflight/files.ts';
import { runsOnUpgrade } from '../preflight/other-changes.ts';
import { podsTrust } from '../verify/bundles.ts';
import { dayOf, expiryOf } from '../x509/certificate.ts';
import { chainIn } from '../x509/pem.ts';
import type { Journal, PhaseName } from './journal.ts';
import { phaseOf, successionIn } from './phase.ts';
import { upgradeOrder, type Job } from './run-phase.ts';

export interface PhaseForecast {
  readonly name: PhaseName;
  /** In order, for people. They hold no material. */
  readonly steps: readonly string[];
}

/** What a phase will do. Rejects if a file could not be written, or a hook or a restart could not be done. */
export async function forecast(
  name: PhaseName,
  journal: Journal,
  job: Job,
  holdings: Holdings,
): Promise<PhaseForecast> {
  const { site, plan, folder, ready, kubeconfigTrusts } = job;
  const { origin } = site.cluster.access;
  const phase = phaseOf(name, journal, plan, holdings);
  const succession = successionIn(journal, plan);
  for (const hook of phase.hooks) await checkHook({ phase: hook, folder, command: plan.hooks[hook] ?? [] });
  await checkFiles(phase, journal, { plan, folder, holdings });
  await checkEditable(site.cluster.access, {
    authority: kubeconfigTrusts,
    client: phase.admin !== undefined,
  });
  const restarts = await findRestarts(site, phase, holdings);
  const restarting = (isEarly: boolean): string[] =>
    restarts
      .filter(({ stage }) => (stage === 'verifier') === isEarly)
      .map(({ workload }) => `restart ${describeWorkload(workload)}`);
  const describeValues = (component: string): string =>
    phase.deliveries
      .flatMap(({ place }) => ('component' in place && place.component === component ? place.path : []))
      .join(', ');
  const hooksOf = (component: string): string => {
    const hooks = holdings.release(component).hooks().filter(runsOnUpgrade);
    const jobs = hooks.flatMap((hook) =>
      hook.kind === 'Job' || hook.kind === 'Pod' ? (textAt(hook, 'metadata', 'name') ?? []) : [],
    );
    return jobs.length > 0 ? `; its chart has the upgrade hooks ${listOf(jobs)}` : '';
  };
  const issued = ({ name: leaf, certificate }: Journal['leaves'][number]): string =>
    `issue ${leaf} with a new key, valid until ${dayOf(expiryOf(chainIn(certificate, leaf)[0]))}`;
  const steps = [
    succession && phase.trust && headline(name, succession.entry.name, expiryOf(succession.next)),
    name === 'issue' && journal.leaves.map(issued),
    phase.trust && kubeconfigTrusts && `update the authority in ${origin?.authority?.file}`,
    phase.admin && `update the client certificate in ${origin?.client?.file}`,
    phase.deliveries.flatMap(({ place }) => ('file' in place ? `write ${place.file}` : [])),
    phase.kubeconfigs.map(({ file }) => `update the kubeconfig ${file}`),
    phase.hooks.map((hook) => `run the ${hook} hook: ${plan.hooks[hook]?.[0]}`),
    upgradeOrder(phase, ready).map(
      ({ component }) =>
        `upgrade ${component.id} with ${describeValues(component.id)}${hooksOf(component.id)}`,
    ),
    restarting(true),
    succession &&
      phase.trust &&
      (await podsTrust(site, succession)) &&
      'wait until kube-root-ca.crt and token Secrets have the bundle',
    restarting(false),
    phase.served.map((served) => `check that ${served.address} serves ${served.name}`),
  ];
  return { name, steps: steps.flat().filter((step) => typeof step === 'string') };
}

function headline(phase: PhaseName, authority: string, expiry: number): string {
  if (phase === 'finish') return `stop trusting the old authority ${authority}`;
  const how =
    phase === 'trust'
      ? `trust both the old authority ${authority} and a new one`
      : `renew the authority ${authority} with the same key`;
  return `${how}, valid until ${dayOf(expiry)}`;
}

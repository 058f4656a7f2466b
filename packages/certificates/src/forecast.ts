import { previewUpgrade } from '@belay/helm-recovery';
import { checkHook } from './hooks.ts';
import { upgradeOrder, type Job } from './carry-out.ts';
import { dayOf, expiryOf } from './facts.ts';
import type { Holdings } from './holdings.ts';
import type { Journal, PhaseName } from './journal.ts';
import { phaseOf, successionIn } from './phase.ts';
import { chainIn } from './pem.ts';
import { describeWorkload } from './restart.ts';
import { findRestarts } from './restarts.ts';
import { podsTrust } from './trust.ts';

export interface PhaseForecast {
  readonly name: PhaseName;
  /** In order, for people. They hold no material. */
  readonly steps: readonly string[];
}

/** What a phase will do. Rejects if a hook or a restart could not be done. */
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
  const restarts = await findRestarts(site, phase, holdings);
  const restarting = (isEarly: boolean): string[] =>
    restarts
      .filter(({ stage }) => (stage === 'verifier') === isEarly)
      .map(({ workload }) => `restart ${describeWorkload(workload)}`);
  const valuesOf = (component: string): string =>
    phase.deliveries
      .flatMap(({ place }) => ('component' in place && place.component === component ? place.path : []))
      .join(', ');
  const issued = ({ name: leaf, certificate }: Journal['leaves'][number]): string =>
    `issue ${leaf} with a new key, valid until ${dayOf(expiryOf(chainIn(certificate, leaf)[0]))}`;
  const steps = [
    succession && phase.trust && headline(name, succession.entry.name, expiryOf(succession.next)),
    name === 'issue' && journal.leaves.map(issued),
    phase.trust && kubeconfigTrusts && `update the authority in ${origin?.authority?.file}`,
    phase.admin && `update the client certificate in ${origin?.client?.file}`,
    phase.deliveries.flatMap(({ place }) => ('file' in place ? `write ${place.file}` : [])),
    phase.hooks.map((hook) => `run the ${hook} hook: ${plan.hooks[hook]?.[0]}`),
    upgradeOrder(phase, ready).map(
      ({ component }) => `upgrade ${component.id} with ${valuesOf(component.id)}`,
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

/** A rotation upgrades to the plan's chart and values, which may have moved on since they were last applied. */
export async function warnOfOtherChanges({ site, ready }: Job): Promise<void> {
  for (const { component, upgrade } of ready) {
    const { changes } = await previewUpgrade(upgrade, { skipIfCurrent: true, signal: site.signal });
    if (changes.length === 0) continue;
    const objects = changes
      .slice(0, 5)
      .map(({ object }) => object)
      .join(', ');
    site.patience.warn(
      `${component.id}: the plan also differs from the release in ${objects}. To see how: belay upgrade --plan FILE --dry-run`,
    );
  }
}

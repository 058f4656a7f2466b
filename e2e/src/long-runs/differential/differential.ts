import { mkdtemp, rm } from 'node:fs/promises';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf, Slots } from '@belay/core';
import { KubeClient, loadAccess, type Access } from '@belay/kube';
import { startSandbox } from '@belay/sandbox';
import { allEnded, type CommandLine } from '../../harness/command.ts';
import { helmEnvironment } from '../../harness/helm.ts';
import { compareResults, compareVerdicts } from './compare.ts';
import { dryRunFaults, type DryRunFault } from './dry-run-faults.ts';
import { startRelay, type Relay } from './relay.ts';
import { describeScenario, stages, type Scenario } from './scenario.ts';
import { Side } from './side.ts';

export interface DifferentialOptions {
  /** The path of Belay's program. */
  readonly launcher: string;
  readonly onOutcome?: ((outcome: Outcome) => void) | undefined;
}

export interface Outcome {
  readonly scenario: Scenario;
  /** Empty when Belay did what Helm did. */
  readonly differences: string[];
  /** What plain Helm did, which shows that there was something to compare. */
  readonly helm: { hooksRun: number; refusedDryRun: boolean };
}

interface Shared extends DifferentialOptions {
  readonly access: Access;
  readonly client: KubeClient;
  readonly folder: string;
  readonly slots: Slots;
}

/** Puts Belay and plain Helm through each scenario, on a control plane of their own. */
export async function differential(
  scenarios: readonly Scenario[],
  options: DifferentialOptions,
): Promise<Outcome[]> {
  const sandbox = await startSandbox({ apiServerFlags: ['--enable-priority-and-fairness=false'] });
  const folder = await mkdtemp(join(tmpdir(), 'belay-differential-'));
  const access = await loadAccess({ kubeconfig: sandbox.kubeconfig });
  const client = new KubeClient(access);
  // Many scenarios are under way, so that the waits for a Lease overlap, but few commands work at once.
  const underWay = new Slots(6 * availableParallelism());
  const shared = { ...options, access, client, folder, slots: new Slots(2 * availableParallelism()) };
  try {
    return await allEnded(
      scenarios.map(async (scenario) => {
        const release = await underWay.take(undefined);
        const outcome = await runScenario(scenario, shared).finally(release);
        options.onOutcome?.(outcome);
        return outcome;
      }),
    );
  } finally {
    client.close();
    await sandbox.stop();
    await rm(folder, { recursive: true, force: true });
  }
}

async function runScenario(scenario: Scenario, shared: Shared): Promise<Outcome> {
  const sideOf = async (name: string, command: CommandLine, relay: Relay): Promise<Side> => {
    const namespace = `seed-${scenario.seed}-${name}`;
    const folder = join(shared.folder, namespace);
    const env = await helmEnvironment(scenario.helm, folder);
    const side = new Side({ ...shared, scenario, command, namespace, folder, env, relay });
    await side.prepare();
    return side;
  };
  using helmRelay = await startRelay(shared.access);
  using belayRelay = await startRelay(shared.access);
  const helm = await sideOf('helm', ['helm', 'upgrade', '--install'], helmRelay);
  const belay = await sideOf('belay', [process.execPath, shared.launcher, 'upgrade'], belayRelay);
  const outcome: Outcome = { scenario, differences: [], helm: { hooksRun: 0, refusedDryRun: false } };
  await compareSides(helm, belay, outcome).catch((error: unknown) =>
    outcome.differences.push(`could not compare: ${messageOf(error)}`),
  );
  await allEnded([helm.cleanUp(), belay.cleanUp()]);
  return outcome;
}

/** Fills in the outcome. It stops after an install that differs, since the upgrades would not start alike. */
async function compareSides(helm: Side, belay: Side, outcome: Outcome): Promise<void> {
  const { dryRun, interruptions } = outcome.scenario;
  for (const stage of stages) {
    if (dryRun.stage === stage) {
      const { reason }: DryRunFault = dryRunFaults[dryRun.fault];
      const verdict = await helm.dryRun();
      outcome.helm.refusedDryRun = !verdict.passed;
      const found = compareVerdicts(verdict, await belay.dryRun(), reason);
      outcome.differences.push(...found.map((text) => `dry run: ${text}`));
    }
    const wanted = await helm.deploy(stage);
    if (wanted.exit.status !== 0)
      throw new Error(`plain Helm's ${stage} failed: ${wanted.exit.stderr.trim()}`);
    outcome.helm.hooksRun += wanted.hooks.filter(({ type }) => type === 'ADDED').length;

    const interruption = interruptions[stage];
    const got = await belay.deploy(stage, interruption && { ...interruption, writes: wanted.helmWrites });
    const found =
      got.exit.status === 0
        ? compareResults(wanted, got, interruption !== undefined)
        : [`Belay ended with ${got.exit.status}: ${got.exit.stderr.trim()}`];
    outcome.differences.push(...found.map((text) => `${stage}: ${text}`));
    if (found.length > 0) return;
  }
}

const mostShown = 8;

export function describeOutcome({ scenario, differences }: Outcome): string {
  const more = differences.length > mostShown ? [`and ${differences.length - mostShown} more`] : [];
  const lines = [...differences.slice(0, mostShown), ...more].map(
    (text) => `  - ${text.replaceAll('\n', '\n    ')}`,
  );
  const again = `  Repeat it with: npm run differential -- --seed ${scenario.seed} --count 1`;
  return [describeScenario(scenario), ...lines, again].join('\n');
}

import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { mapConcurrently, messageOf, Semaphore } from '@belay/core';
import { allEnded, type CommandLine } from '../../harness/command.ts';
import { helmEnvironment } from '../../harness/helm.ts';
import { startScratchCluster, type ScratchCluster } from '../../harness/scratch-cluster.ts';
import { compareDeploys, compareDryRuns } from './compare.ts';
import { dryRunFaults, type DryRunFault } from './dry-run-faults.ts';
import { ReleaseUnderTest } from './release-under-test.ts';
import { describeScenario, operations, type Scenario } from './scenario.ts';
import { startWriteRecorder, type WriteRecorder } from './write-recorder.ts';

export interface DifferentialOptions {
  /** The path of Belay's program. */
  readonly launcher: string;
  readonly onOutcome?: ((outcome: ScenarioOutcome) => void) | undefined;
}

export interface ScenarioOutcome {
  readonly scenario: Scenario;
  /** Empty when Belay did what Helm did. */
  readonly differences: string[];
  /** What plain Helm did, which shows that there was something to compare. */
  readonly helm: { hooksRun: number; refusedDryRun: boolean };
}

interface SharedResources extends DifferentialOptions, ScratchCluster {
  readonly commands: Semaphore;
}

/** Puts Belay and plain Helm through each scenario, on a control plane of their own. */
export async function differential(
  scenarios: readonly Scenario[],
  options: DifferentialOptions,
): Promise<ScenarioOutcome[]> {
  await using cluster = await startScratchCluster({
    apiServerFlags: ['--enable-priority-and-fairness=false'],
  });
  // Many scenarios run at once, so that their waits for a Lease overlap, but only a few commands do.
  const shared = { ...options, ...cluster, commands: new Semaphore(2 * availableParallelism()) };
  return await mapConcurrently(scenarios, 6 * availableParallelism(), async (scenario) => {
    const outcome = await runScenario(scenario, shared);
    options.onOutcome?.(outcome);
    return outcome;
  });
}

async function runScenario(scenario: Scenario, shared: SharedResources): Promise<ScenarioOutcome> {
  const releaseOf = async (
    name: string,
    command: CommandLine,
    recorder: WriteRecorder,
  ): Promise<ReleaseUnderTest> => {
    const namespace = `seed-${scenario.seed}-${name}`;
    const folder = join(shared.folder, namespace);
    const env = await helmEnvironment(scenario.helm, folder);
    const release = new ReleaseUnderTest({ ...shared, scenario, command, namespace, folder, env, recorder });
    await release.prepare();
    return release;
  };
  using helmRecorder = await startWriteRecorder(shared.sandbox.kubeconfig);
  using belayRecorder = await startWriteRecorder(shared.sandbox.kubeconfig);
  const helm = await releaseOf('helm', ['helm', 'upgrade', '--install'], helmRecorder);
  const belay = await releaseOf('belay', [process.execPath, shared.launcher, 'upgrade'], belayRecorder);
  const outcome: ScenarioOutcome = { scenario, differences: [], helm: { hooksRun: 0, refusedDryRun: false } };
  await compareReleases(helm, belay, outcome).catch((error: unknown) =>
    outcome.differences.push(`could not compare: ${messageOf(error)}`),
  );
  await allEnded([helm.cleanUp(), belay.cleanUp()]);
  return outcome;
}

/** Fills in the outcome. It stops after an install that differs, since the upgrades would not start alike. */
async function compareReleases(
  helm: ReleaseUnderTest,
  belay: ReleaseUnderTest,
  outcome: ScenarioOutcome,
): Promise<void> {
  const { dryRun, interruptions } = outcome.scenario;
  for (const operation of operations) {
    if (dryRun.operation === operation) {
      const { reason }: DryRunFault = dryRunFaults[dryRun.fault];
      const verdict = await helm.dryRun();
      outcome.helm.refusedDryRun = !verdict.passed;
      const found = compareDryRuns(verdict, await belay.dryRun(), reason);
      outcome.differences.push(...found.map((text) => `dry run: ${text}`));
    }
    const wanted = await helm.deploy(operation);
    if (wanted.exit.status !== 0)
      throw new Error(`plain Helm's ${operation} failed: ${wanted.exit.stderr.trim()}`);
    outcome.helm.hooksRun += wanted.hooks.filter(({ type }) => type === 'ADDED').length;

    const interruption = interruptions[operation];
    const got = await belay.deploy(operation, interruption && { ...interruption, writes: wanted.helmWrites });
    const found =
      got.exit.status === 0
        ? compareDeploys(wanted, got, interruption !== undefined)
        : [`Belay ended with ${got.exit.status}: ${got.exit.stderr.trim()}`];
    outcome.differences.push(...found.map((text) => `${operation}: ${text}`));
    if (found.length > 0) return;
  }
}

const maxDifferencesShown = 8;

export function describeOutcome({ scenario, differences }: ScenarioOutcome): string {
  const more =
    differences.length > maxDifferencesShown ? [`and ${differences.length - maxDifferencesShown} more`] : [];
  const lines = [...differences.slice(0, maxDifferencesShown), ...more].map(
    (text) => `  - ${text.replaceAll('\n', '\n    ')}`,
  );
  const again = `  Repeat it with: npm run differential -- --seed ${scenario.seed} --count 1`;
  return [describeScenario(scenario), ...lines, again].join('\n');
}

import { allEnded } from '../../harness/command.ts';
import { helmEnvironment, writeChart } from '../../harness/helm.ts';
import { startScratchCluster } from '../../harness/scratch-cluster.ts';
import { template } from './chart.ts';
import type { Fault } from './faults.ts';
import { tools, Trial, type TrialOutcome } from './trial.ts';

export interface SoakOptions {
  /** The path of Belay's program. */
  readonly launcher: string;
  readonly onOutcome?: ((outcome: TrialOutcome) => void) | undefined;
}

/** Puts Belay and plain Helm through each fault. */
export async function soak(faults: readonly Fault[], options: SoakOptions): Promise<TrialOutcome[]> {
  // Outages get a control plane of their own, so that they do not disturb the other trials.
  const batches = [true, false].map((outages) =>
    faults.filter(({ victim }) => (victim === 'api-server') === outages),
  );
  const outcomes = await allEnded(
    batches.filter((batch) => batch.length > 0).map((batch) => runBatch(batch, options)),
  );
  return outcomes.flat().toSorted((a, b) => a.fault.index - b.fault.index);
}

async function runBatch(
  faults: readonly Fault[],
  { launcher, onOutcome }: SoakOptions,
): Promise<TrialOutcome[]> {
  await using cluster = await startScratchCluster();
  const { sandbox, client, folder } = cluster;
  const outcomes: Promise<TrialOutcome>[] = [];
  try {
    const chart = await writeChart(folder, 'soak', template);
    for (const fault of faults) {
      const env = await helmEnvironment(fault.helm, folder);
      for (const tool of tools) {
        const trial = new Trial({ sandbox, client, chart, env, launcher }, fault, tool);
        const outcome = trial.rerunAndCheck(await trial.interrupt());
        outcomes.push(outcome);
        const reported = outcome.then(onOutcome, () => {});
        // After a killed Belay, the rerun only waits for its Lease to run out. Other trials run meanwhile.
        if (fault.victim !== 'belay' || tool !== 'belay') await reported;
      }
    }
    return await allEnded(outcomes);
  } finally {
    await Promise.allSettled(outcomes);
  }
}

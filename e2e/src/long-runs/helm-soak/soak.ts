import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { KubeClient, loadAccess } from '@belay/kube';
import { startSandbox } from '@belay/sandbox';
import { allEnded } from '../../harness/command.ts';
import { helmEnvironment, writeChart } from '../../harness/helm.ts';
import { template } from './chart.ts';
import type { Fault } from './faults.ts';
import { tools, Trial, type Outcome } from './trial.ts';

export interface SoakOptions {
  /** The path of Belay's program. */
  readonly launcher: string;
  readonly onOutcome?: ((outcome: Outcome) => void) | undefined;
}

/** Puts Belay and plain Helm through each fault. */
export async function soak(faults: readonly Fault[], options: SoakOptions): Promise<Outcome[]> {
  // Outages get a control plane of their own, so that no command meets a second fault.
  const lanes = [true, false].map((outages) =>
    faults.filter(({ victim }) => (victim === 'api-server') === outages),
  );
  const outcomes = await allEnded(
    lanes.filter((lane) => lane.length > 0).map((lane) => runLane(lane, options)),
  );
  return outcomes.flat().toSorted((a, b) => a.fault.index - b.fault.index);
}

async function runLane(faults: readonly Fault[], { launcher, onOutcome }: SoakOptions): Promise<Outcome[]> {
  const sandbox = await startSandbox();
  const folder = await mkdtemp(join(tmpdir(), 'belay-soak-'));
  const client = new KubeClient(await loadAccess({ kubeconfig: sandbox.kubeconfig }));
  const outcomes: Promise<Outcome>[] = [];
  try {
    const chart = await writeChart(folder, 'soak', template);
    for (const fault of faults) {
      const env = await helmEnvironment(fault.helm, folder);
      for (const tool of tools) {
        const trial = new Trial({ sandbox, client, chart, env, launcher }, fault, tool);
        const outcome = trial.conclude(await trial.interrupt());
        outcomes.push(outcome);
        const reported = outcome.then(onOutcome, () => {});
        // After a killed Belay, the rerun only waits for its Lease to run out. Others go ahead meanwhile.
        if (fault.victim !== 'belay' || tool !== 'belay') await reported;
      }
    }
    return await allEnded(outcomes);
  } finally {
    await Promise.allSettled(outcomes);
    client.close();
    await sandbox.stop();
    await rm(folder, { recursive: true, force: true });
  }
}

import { dirname, resolve } from 'node:path';
import { type HelmCommandLine } from '@belay/helm-recovery';
import {
  blockedOutcomes,
  planWorkflow,
  preparePlan,
  previewPlan,
  runPlan,
  verdictOf,
  verdictOfPreviews,
  type ComponentOutcome,
  type PlanRunOptions,
  type ReadyComponent,
} from '@belay/upgrade-plan';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { openHelmCluster } from '../helm/cluster.ts';
import { StepTree } from '../progress/step-tree.ts';
import { openView } from '../progress/view.ts';
import { tooManyContexts } from '../several-contexts.ts';
import type { Terminal } from '../terminal.ts';
import { loadSelection } from './load.ts';
import type { PlanOptions } from './options.ts';
import { showRemarks } from './remarks.ts';
import { stopOnInterrupt } from './stopping.ts';
import { describeOutcomes, describePreviews, recordOf } from './summary.ts';
import { warnOnce } from './warnings.ts';

/** `belay upgrade --plan` */
export async function upgradePlan(
  line: HelmCommandLine,
  options: PlanOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const { dryRun, policy } = options;
  const startedAt = Date.now();
  const loaded = await loadSelection(options, line, terminal);
  const {
    targets: [{ plan, target, cluster: ofFleet }],
    reject,
  } = loaded;
  if (ofFleet) return (await import('./fleet.ts')).upgradeFleet(loaded, line, options, terminal);
  if (options.contexts) throw tooManyContexts(options.contexts);

  await using cluster = await openHelmCluster(target, line);
  const onWarning = (component: string, warning: string): void => warnOnce(terminal, warning, component);
  let lastMessage: string | undefined;
  // Until a component starts, a signal may simply end the process: the watchdog removes the copied inputs.
  const { ready, problems } = await preparePlan(cluster, plan, {
    folder: dirname(resolve(options.plan)),
    deadline: policy.deadline,
    onProgress: (message) => message !== lastMessage && terminal.note((lastMessage = message)),
    onWarning,
  });
  if (ready === undefined) throw reject(problems);
  showRemarks(ready, terminal);

  const finish = (status: keyof typeof exitStatus, components: object[], text: string[]): ExitStatus => {
    if (options.output === 'json') terminal.json({ status, dryRun, components, warnings: terminal.warnings });
    else terminal.result(text);
    return exitStatus[status];
  };
  const blocked = blockedOutcomes(ready);
  if (blocked) terminal.error('a release is in a state that only you can resolve; nothing was changed');
  else if (dryRun) {
    const previews = await previewPlan(ready, onWarning, policy);
    return finish(verdictOfPreviews(previews), previews.map(recordOf), describePreviews(previews));
  }
  const outcomes = blocked ?? (await execute(ready, { policy, onWarning }, terminal));
  return finish(
    verdictOf(outcomes),
    outcomes.map(recordOf),
    describeOutcomes(outcomes, Date.now() - startedAt),
  );
}

async function execute(
  ready: readonly ReadyComponent[],
  options: Pick<PlanRunOptions, 'policy' | 'onWarning'>,
  terminal: Terminal,
): Promise<ComponentOutcome[]> {
  using interrupts = stopOnInterrupt(terminal);
  const tree = new StepTree(planWorkflow);
  const view = await openView(tree, terminal);
  return await runPlan(ready, {
    ...options,
    signal: interrupts.first,
    store: { save: (changed) => view.show(tree.update(changed, Date.now())) },
  }).finally(() => view.close());
}

import { dirname, resolve } from 'node:path';
import { withRemedy, type HelmCommandLine } from '@belay/helm-recovery';
import {
  blockedOutcomes,
  planWorkflow,
  preparePlan,
  previewPlan,
  remarksOn,
  runPlan,
  verdictOf,
  type ComponentOutcome,
  type PlanRunOptions,
  type ReadyComponent,
} from '@belay/upgrade-plan';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { openHelmCluster } from '../helm/cluster.ts';
import { listenForInterrupts } from '../interrupts.ts';
import { StepTree } from '../progress/step-tree.ts';
import { openView } from '../progress/view.ts';
import type { Terminal } from '../terminal.ts';
import { loadSelection, type PlanFileOptions, type SelectionOptions } from './load.ts';
import { describeOutcomes, describePreviews, recordOf } from './summary.ts';
import { warnOnce } from './warnings.ts';

export interface PlanOptions extends PlanFileOptions, SelectionOptions {
  readonly dryRun: boolean;
  readonly policy: PlanRunOptions['policy'];
}

/** `belay upgrade --plan` */
export async function upgradePlan(
  line: HelmCommandLine,
  options: PlanOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const { dryRun, policy } = options;
  const startedAt = Date.now();
  const { plan, target, reject } = await loadSelection(options, line, terminal);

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
  for (const prepared of ready) {
    const { component, before, rotatedValues } = prepared;
    for (const api of before.unavailableApis) warnOnce(terminal, withRemedy(api));
    if (rotatedValues.size > 0)
      terminal.note(`${component.id}: keeping the rotated ${[...rotatedValues.keys()].join(', ')}`);
    for (const remark of remarksOn(prepared, ready)) onWarning(component.id, remark);
  }

  const finish = (status: keyof typeof exitStatus, components: object[], text: string[]): ExitStatus => {
    if (options.output === 'json') terminal.json({ status, dryRun, components, warnings: terminal.warnings });
    else terminal.result(text);
    return exitStatus[status];
  };
  const blocked = blockedOutcomes(ready);
  if (blocked) terminal.error('a release is in a state that only you can resolve; nothing was changed');
  else if (dryRun) {
    const previews = await previewPlan(ready, onWarning, policy);
    const errors = previews.flatMap((preview) => ('error' in preview ? preview.error : []));
    const status =
      errors.length === 0 ? 'done' : errors.every(({ code }) => code === 'Busy') ? 'busy' : 'failed';
    return finish(status, previews.map(recordOf), describePreviews(previews));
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
  using interrupts = listenForInterrupts();
  interrupts.first.addEventListener('abort', () =>
    terminal.note('Stopping. Run the same command again to continue.'),
  );
  const tree = new StepTree(planWorkflow);
  const view = await openView(tree, terminal);
  return await runPlan(ready, {
    ...options,
    signal: interrupts.first,
    store: { save: (changed) => view.show(tree.update(changed, Date.now())) },
  }).finally(() => view.close());
}

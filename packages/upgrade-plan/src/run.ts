import { randomUUID } from 'node:crypto';
import { BelayError, onAbort, textAt } from '@belay/core';
import { upgradeRelease, type UpgradeOptions } from '@belay/helm-recovery';
import type { PlanComponent, ReadyComponent } from '@belay/plan-components';
import { WorkflowRun, type StepRunner, type Store } from '@belay/runner';
import { optionsOf, succeeded } from '@belay/runner/helm';
import type { NodeStatus, Workflow } from '@belay/workflow';
import { hasChanged, blockedOutcomes, type ComponentOutcome } from './outcome.ts';

/** The name of the workflow that a plan runs as. */
export const planWorkflow = 'plan';

export interface PlanRunOptions {
  /** For each component by itself. */
  readonly policy: Pick<
    UpgradeOptions,
    'recovery' | 'attempts' | 'deadline' | 'staleAfter' | 'allowDataLoss' | 'notes'
  >;
  /** Told of the workflow's nodes as they change. */
  readonly store: Store;
  /** The workflow's name. Default: `planWorkflow`. */
  readonly name?: string | undefined;
  /** Awaited before each component starts. */
  readonly beforeComponent?: ((signal: AbortSignal) => Promise<void>) | undefined;
  /** Called as soon as a component has failed, while others may still be running. */
  readonly onFailure?: (() => void) | undefined;
  /** Stops the running components, and leaves releases that the next run can continue. */
  readonly signal?: AbortSignal | undefined;
  readonly onWarning: (component: string, warning: string) => void;
}

/** After a failure nothing new starts, and what is running finishes. A blocked release stops all at the outset. */
export async function runPlan(
  ready: readonly ReadyComponent[],
  options: PlanRunOptions,
): Promise<ComponentOutcome[]> {
  const blocked = blockedOutcomes(ready);
  if (blocked !== undefined) return blocked;
  if (ready.length === 0) return [];
  const byId = new Map(ready.map((item) => [item.component.id, item]));
  const outcomes = new Map<ReadyComponent, ComponentOutcome>();
  let failed: string | undefined;
  const notStarted = (): string => `not started, because ${failed} failed`;

  const runStep: StepRunner = async ({ step }, { signal, onProgress }) => {
    const item = byId.get((step.kind === 'helm' && textAt(step.settings, 'name')) || '');
    if (item === undefined) throw new Error('the plan started a step that is none of its components');
    if (failed !== undefined) return { phase: 'Skipped', message: notStarted() };
    const { component, upgrade } = item;
    const startedAt = Date.now();
    try {
      await options.beforeComponent?.(signal);
      const result = await upgradeRelease(upgrade, {
        ...options.policy,
        ...optionsOf(component),
        signal,
        onProgress,
        onWarning: (warning) => options.onWarning(component.id, warning),
      });
      outcomes.set(item, {
        ...result,
        milliseconds: Date.now() - startedAt,
        changed: hasChanged(item, result),
      });
      return succeeded(result);
    } catch (thrown) {
      const error = BelayError.from(thrown);
      failed ??= component.id;
      options.onFailure?.();
      outcomes.set(item, {
        ...upgrade.release,
        action: 'failed',
        error,
        milliseconds: Date.now() - startedAt,
      });
      return { phase: 'Failed', reason: error.code, message: error.reason };
    }
  };

  // The engine's words for an omitted task are about `depends`, which no plan has.
  const reworded = (node: NodeStatus): NodeStatus =>
    node.phase === 'Omitted' ? { ...node, message: notStarted() } : node;
  const store: Store = { save: (changed, ...rest) => options.store.save(changed.map(reworded), ...rest) };

  options.signal?.throwIfAborted();
  const workflow = workflowOf(
    options.name ?? planWorkflow,
    ready.map(({ component }) => component),
  );
  const run = new WorkflowRun(workflow, { runStep, store });
  const leave = onAbort(options.signal, () => run.shutDown('Stop'));
  await run.finished.finally(leave);
  return ready.map((item) => outcomes.get(item) ?? { ...item.upgrade.release, action: 'not-started' });
}

/** A step holds only its component's id, so nothing else in the plan can be taken for a tag. */
function workflowOf(name: string, components: readonly PlanComponent[]): Workflow {
  const templateOf = (id: string): string => `upgrade-${id}`;
  const tasks = components.map(({ id, needs }) => ({
    name: id,
    template: templateOf(id),
    dependencies: [...needs],
  }));
  const steps = components.map(({ id }) => ({ name: templateOf(id), plugin: { helm: { name: id } } }));
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: { name, uid: randomUUID() },
    spec: { entrypoint: planWorkflow, templates: [{ name: planWorkflow, dag: { tasks } }, ...steps] },
  };
}

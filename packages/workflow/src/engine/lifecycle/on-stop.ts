import { onStopOf } from '../../spec/settings.ts';
import { clusterOf, inputsWithCluster } from '../../status/cluster.ts';
import { isFinished, type NodeStatus } from '../../status/types.ts';
import { CancelScope } from '../coroutines/cancel-scope.ts';
import type { Routine } from '../coroutines/scheduler.ts';
import { errorOutcome } from '../flow/call.ts';
import { runStep } from '../flow/leaves.ts';
import type { RunState } from '../run-state.ts';
import { nodeSourceOf, restoreStep, type NodeSource } from '../scope/restore.ts';

/** Not even Terminate cancels an undo, so it needs a deadline of its own. */
const undoTimeout = 120_000;

/** Runs a hook node for each step with `belay/on-stop: delete`, finished or not, which deletes what the step created. */
export function* undoSteps(run: RunState): Routine<void> {
  const routines = [...run.nodes.all()].flatMap((node) => {
    const source = node.type === 'Pod' && !isUndo(node) && nodeSourceOf(run, node);
    return source && onStopOf(source.template) ? [undo(run, source)] : [];
  });
  yield* run.scheduler.all(routines, (routine) => routine);
}

export function hasBegunUndo({ nodes, outbox }: RunState): boolean {
  return [...nodes.all()].some(({ name }) => name.endsWith(undoSuffix(outbox.attempt)));
}

function undoSuffix(attempt: number): string {
  return `.hooks.on-stop-${attempt}`;
}

export function isUndo({ name }: NodeStatus): boolean {
  return /\.hooks\.on-stop-\d+$/.test(name);
}

function* undo(run: RunState, source: NodeSource): Routine<void> {
  const { nodes, outbox } = run;
  const { node: original, template, parent } = source;
  const { templateScope, templateName, templateRef } = original;
  const name = original.name + undoSuffix(outbox.attempt);
  const existing = nodes.named(name);
  if (existing !== undefined && isFinished(existing)) return;
  const node = nodes.ensure(
    { name, boundary: parent?.node, templateScope, after: () => [original], flag: { hooked: true } },
    { type: 'Pod', templateName, templateRef, inputs: inputsWithCluster(undefined, clusterOf(original)) },
  );
  try {
    const { step: resource, scope } = restoreStep(run, source);
    if (resource?.kind !== 'resource')
      throw new Error(`the template '${template.name}' passed validation but creates nothing`);
    const step = { kind: 'undo', resource, idempotencyKeys: outbox.idempotencyKeysOf(original.id) } as const;
    const at = nodes.timeOf(node, 'startedAt') + undoTimeout;
    const deadline = { at, message: 'Deleting what the step created took too long' };
    const active = {
      node,
      scope,
      caller: scope,
      templateScope,
      parent: parent?.template,
      depth: 0,
      resumed: existing?.phase,
    };
    const outcome = yield* new CancelScope(run.scheduler).withDeadline(deadline, (cancelScope) =>
      runStep(run, { ...active, template: { ...template, outputs: undefined }, cancelScope }, step),
    );
    nodes.finish(node, outcome);
  } catch (error) {
    nodes.finish(node, errorOutcome(error));
  }
}

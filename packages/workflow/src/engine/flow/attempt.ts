import { BelayError } from '@belay/core';
import { StepRepository } from '../../artifacts/repository.ts';
import { locksOf } from '../../spec/locks.ts';
import type { Artifact, Template } from '../../spec/schema.ts';
import { inputsWithCluster } from '../../status/cluster.ts';
import { isFinished, isStep, type NodeStatus, type NodeType } from '../../status/types.ts';
import { kindOf } from '../../templates/kinds.ts';
import { Permits } from '../coroutines/parallelism.ts';
import type { Routine } from '../coroutines/scheduler.ts';
import type { NodeOutcome } from '../nodes/node-tree.ts';
import type { RunState } from '../run-state.ts';
import { clusterFor, enterTemplate } from '../scope/inputs.ts';
import { errorOutcome, type ActiveTemplate, type Call, type CallResult } from './call.ts';
import { runDag } from './dag.ts';
import { deadlineOf, runStep } from './leaves.ts';
import { recall, remember } from './memoize.ts';
import { measureNode } from './metrics.ts';
import { runSteps } from './steps.ts';
import { runSuspend } from './suspend.ts';

/** How deeply templates may call templates. */
const maxDepth = 100;
/** Recursion and unlimited retries can make nodes without end. */
const maxNodes = 100_000;

/**
 * Runs a template once. A node that exists already is resumed, and that is all there is to a restart: a finished
 * node never runs again, and a running one is started again with the same idempotency key.
 */
export function* attempt(run: RunState, call: Call): Routine<CallResult> {
  const existing = run.nodes.named(call.name);
  if (existing !== undefined && isFinished(existing)) {
    if (run.unmeasured?.delete(existing.id) && call.template.metrics)
      measureNode(run, { template: call.template, node: existing, scope: enterTemplate(run, call).scope });
    return existing;
  }
  const isNew = existing === undefined;
  // This sleep needs no end: `argo resume` changes the spec, which makes a new engine.
  if (isNew && run.spec.suspend && !run.spec.shutdown) yield* call.cancelScope.sleepUntil(Infinity);
  const mayStart = (): boolean => !isNew || (!call.cancelScope.cancellation && !call.isBlocked?.());
  if (!mayStart()) return undefined;

  const type = nodeTypeOf(call.template);
  const permits = new Permits();
  if (existing?.podIP === undefined) {
    if (type !== 'Suspend') yield* permits.acquire(call.parallelism, isNew);
    // A step with locks takes this permit only once it has them, or it could starve the step that holds them.
    if (isStep({ type }) && !call.template.synchronization)
      yield* permits.acquire(run.workflowParallelism, isNew);
  }
  if (isNew && isStep({ type })) yield* run.footprint.untilRoomForText();
  // A daemon that kept its permits would block the steps that it serves.
  const onReady = (): void => {
    permits.releaseAll();
    call.onReady?.();
  };
  const node = mayStart() ? yield* runNode(run, { ...call, onReady }, type, permits) : undefined;
  permits.releaseAll();
  return node;
}

function* runNode(run: RunState, call: Call, type: NodeType, permits: Permits): Routine<NodeStatus> {
  const { nodes } = run;
  let outcome: NodeOutcome;
  let entered: ActiveTemplate | undefined;
  try {
    if (nodes.size > maxNodes) {
      const message = `The workflow has more than the limit of ${maxNodes} nodes`;
      run.exitScope.cancel({ reason: 'LimitExceeded', message });
    }
    if (call.depth > maxDepth)
      throw new BelayError('LimitExceeded', `Maximum recursion depth of ${maxDepth} exceeded`);
    const { scope, fields } = enterTemplate(run, call);
    const existing = nodes.named(call.name);
    const resumed = existing?.synchronizationStatus ? undefined : existing?.phase;
    const inputs = inputsWithCluster(fields.inputs, clusterFor(run, call, scope));
    const node = nodes.ensure(call, { type, ...fields, inputs });
    const active = { ...call, templateScope: call.calleeScope, node, scope, resumed };
    if (call.template.synchronization) yield* acquireLocks(run, active, permits);
    measureNode(run, (entered = active));
    const cached = call.template.memoize && (yield* recall(run, active, needsResult(call)));
    outcome =
      cached ??
      (yield* call.cancelScope.withDeadline(deadlineOf(run, active), (cancelScope) =>
        runBody(run, { ...active, cancelScope }, call),
      ));
  } catch (error) {
    outcome = errorOutcome(error);
  }
  run.exported.add(outcome.outputs);
  // A template whose inputs could not be resolved has no node yet.
  const node = nodes.finish(nodes.ensure(call, { type: 'Skipped', ...call.origin }), outcome);
  if (entered) measureNode(run, entered);
  // The next holder of its lock is to find the entry.
  if (node.memoizationStatus) yield* remember(run, node);
  run.locks.release(node);
  return node;
}

function* acquireLocks(run: RunState, active: ActiveTemplate, permits: Permits): Routine<void> {
  const { nodes } = run;
  const { node, template, scope, cancelScope, resumed } = active;
  const locks = locksOf(template.synchronization, run.metadata.namespace ?? '', (text) =>
    scope.fill(text, { strict: true }),
  );
  const wasRunning = resumed !== undefined && run.locks.wasHeld(node);
  if (!wasRunning) nodes.waitForLock(node, locks[0]?.id ?? '');
  const onWaiting = (message: string): void => nodes.setMessage(node, message);
  yield* run.locks.acquire({ locks, node, boundaries: nodes.boundariesOf(node), cancelScope, onWaiting });
  if (isStep(node) && node.podIP === undefined) yield* permits.acquire(run.workflowParallelism, !wasRunning);
  if (!wasRunning) nodes.lockGranted(node);
}

function needsResult({ resultIsUsed = false, template: { metrics } }: Call): boolean {
  return resultIsUsed || (metrics !== undefined && JSON.stringify(metrics).includes('outputs.result'));
}

function nodeTypeOf(template: Template): NodeType {
  if (template.steps) return 'Steps';
  return template.dag ? 'DAG' : (kindOf(template)?.nodeType ?? 'Suspend');
}

function runBody(run: RunState, active: ActiveTemplate, call: Call): Routine<NodeOutcome> {
  const { template, scope, node } = active;
  if (template.steps) return runSteps(run, active, template.steps);
  if (template.dag) return runDag(run, active, template.dag);
  if (template.suspend) return runSuspend(run, active, template.suspend.duration);
  let characters = 0;
  const inputs = {
    fill: (text: string): string => {
      const filled = scope.fill(text);
      // A text without tags is shared by every step of its template.
      if (filled !== text) characters += filled.length;
      return filled;
    },
    artifacts: node.inputs?.artifacts,
    locate: (artifact: Artifact): Artifact => new StepRepository(run, template, inputs.fill).locate(artifact),
    resultIsUsed: needsResult(call),
  };
  const step = kindOf(template)?.stepOf(template, inputs);
  if (step !== undefined) return run.footprint.holdText(characters, runStep(run, active, step));
  throw new Error(`the template '${template.name}' passed validation but has no body`);
}

import { BelayError } from '@belay/core';
import { manifestArtifact } from '../spec/artifacts.ts';
import { helmStepOf } from '../spec/helm-step.ts';
import { httpStepOf } from '../spec/http-step.ts';
import { locksOf } from '../spec/locks.ts';
import { containerStepOf } from '../spec/pod.ts';
import { resourceStepOf } from '../spec/resource-step.ts';
import type { Template } from '../spec/schema.ts';
import { isFinished, type NodeStatus, type NodeType } from '../status.ts';
import { errorOutcome, type Activation, type Call, type Ended, type Run } from './call.ts';
import { dag } from './dag.ts';
import { enterTemplate } from './inputs.ts';
import { deadlineOf, suspend, work } from './leaves.ts';
import { acts, type Outcome } from './node-tree.ts';
import type { Routine } from './scheduler.ts';
import { Seats } from './slots.ts';
import { steps } from './steps.ts';

/** Templates inside templates. */
const deepest = 100;
/** Recursion and unlimited retries can make nodes without end. */
const mostNodes = 100_000;

/**
 * Runs a template once. A node that is already there is taken up where it stands, which is all there is to
 * a restart: a finished one is never run again, and a running one is started again under the same mark.
 */
export function* attempt(run: Run, call: Call): Routine<Ended> {
  const existing = run.nodes.named(call.name);
  if (existing !== undefined && isFinished(existing)) return existing;
  const isNew = existing === undefined;
  // Resuming changes the spec, and so makes a new engine.
  if (isNew && run.spec.suspend && !run.spec.shutdown) yield* call.region.sleepUntil(Infinity);
  const mayStart = (): boolean => !isNew || (call.region.halted === undefined && !call.isBarred?.());
  if (!mayStart()) return undefined;

  const type = nodeTypeOf(call.template);
  const seats = new Seats();
  if (existing?.podIP === undefined) {
    if (type !== 'Suspend') yield* seats.take(call.slots, isNew);
    // One that waits for a lock must not keep the lock's holder from its pod.
    if (acts({ type }) && !call.template.synchronization) yield* seats.take(run.podSlots, isNew);
  }
  // A daemon would keep its place from the steps that it is there for.
  const onReady = (): void => {
    seats.leave();
    call.onReady?.();
  };
  const node = mayStart() ? yield* perform(run, { ...call, onReady }, type, seats) : undefined;
  seats.leave();
  return node;
}

function* perform(run: Run, call: Call, type: NodeType, seats: Seats): Routine<NodeStatus> {
  const { nodes } = run;
  const { region, depth } = call;
  let outcome: Outcome;
  try {
    if (nodes.size > mostNodes)
      run.handlers.halt(`The workflow has more than the limit of ${mostNodes} nodes`);
    if (depth > deepest)
      throw new BelayError('LimitExceeded', `Maximum recursion depth of ${deepest} exceeded`);
    const { scope, fields } = enterTemplate(run, call);
    const existing = nodes.named(call.name);
    const resumed = existing?.synchronizationStatus ? undefined : existing?.phase;
    const node = nodes.ensure(call, { type, ...fields });
    const activation = { ...call, home: call.inside, node, scope, resumed };
    outcome = yield* region.until(deadlineOf(run, activation), function* (inner) {
      if (call.template.synchronization) yield* lock(run, { ...activation, region: inner }, seats);
      return yield* body(run, { ...activation, region: inner }, call);
    });
  } catch (error) {
    outcome = errorOutcome(error);
  }
  for (const { globalName, value } of outcome.outputs?.parameters ?? []) {
    if (globalName && value !== undefined) run.exported.set(globalName, { name: globalName, value });
  }
  // A template whose inputs could not be resolved has no node yet.
  const node = nodes.finish(nodes.ensure(call, { type: 'Skipped', ...call.origin }), outcome);
  run.locks.release(node);
  return node;
}

function* lock(
  run: Run,
  { node, template, scope, region, resumed }: Activation,
  seats: Seats,
): Routine<void> {
  const { nodes } = run;
  const locks = locksOf(template.synchronization, run.metadata.namespace ?? '', (text) =>
    scope.fill(text, { strict: true }),
  );
  const hasBegun = resumed !== undefined && run.locks.wasHeld(node);
  if (!hasBegun) nodes.holdBack(node, locks[0]?.id ?? '');
  const onWaiting = (message: string | undefined): void => nodes.say(node, message);
  yield* run.locks.acquire({ locks, node, within: nodes.around(node), region, onWaiting, force: false });
  if (acts(node) && node.podIP === undefined) yield* seats.take(run.podSlots, !hasBegun);
  if (!hasBegun) nodes.admit(node);
}

function nodeTypeOf(template: Template): NodeType {
  if (template.steps) return 'Steps';
  if (template.dag) return 'DAG';
  if (template.plugin) return 'Plugin';
  if (template.http) return 'HTTP';
  return template.suspend ? 'Suspend' : 'Pod';
}

function body(run: Run, activation: Activation, { resultIsUsed = false }: Call): Routine<Outcome> {
  const { template, scope, node } = activation;
  if (template.steps) return steps(run, activation, template.steps);
  if (template.dag) return dag(run, activation, template.dag);
  if (template.suspend) return suspend(run, activation, template.suspend.duration);
  const fill = (text: string): string => scope.fill(text);
  const step =
    resourceStepOf(template, fill, manifestArtifact(template, node.inputs?.artifacts ?? [], fill)) ??
    helmStepOf(template, fill) ??
    httpStepOf(template, fill, resultIsUsed) ??
    containerStepOf(template, fill, resultIsUsed);
  if (step !== undefined) return work(run, activation, step);
  throw new Error(`the template '${template.name}' passed validation but has no body`);
}

import { BelayError } from '@belay/core';
import { helmStepOf } from '../spec/helm-step.ts';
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
  // Resuming changes the spec, and so makes a new engine.
  if (existing === undefined && run.spec.suspend && !run.spec.shutdown)
    yield* call.region.sleepUntil(Infinity);
  if (existing === undefined && call.region.halted !== undefined) return undefined;

  const type = nodeTypeOf(call.template);
  const slots = [type !== 'Suspend' && call.slots, acts({ type }) && run.podSlots].flatMap(
    (slot) => slot || [],
  );
  for (const slot of slots) {
    if (existing === undefined) yield* slot.acquire();
    else slot.retake();
  }
  const node =
    existing === undefined && call.region.halted !== undefined ? undefined : yield* perform(run, call, type);
  for (const slot of slots) slot.release();
  return node;
}

function* perform(run: Run, call: Call, type: NodeType): Routine<NodeStatus> {
  const { nodes } = run;
  const { template, region, depth } = call;
  const templateName = template.name;
  let outcome: Outcome;
  try {
    if (nodes.size > mostNodes)
      run.handlers.halt(`The workflow has more than the limit of ${mostNodes} nodes`);
    if (depth > deepest)
      throw new BelayError('LimitExceeded', `Maximum recursion depth of ${deepest} exceeded`);
    const { scope, fields } = enterTemplate(run, call);
    const resumed = nodes.named(call.name)?.phase;
    const node = nodes.ensure(call, { type, ...fields });
    const activation = { node, template, scope, region, depth, resumed };
    outcome = yield* region.until(deadlineOf(run, activation), (inner) =>
      body(run, { ...activation, region: inner }, call),
    );
  } catch (error) {
    outcome = errorOutcome(error);
  }
  for (const { globalName, value } of outcome.outputs?.parameters ?? []) {
    if (globalName) run.exported.set(globalName, { name: globalName, value });
  }
  // A template whose inputs could not be resolved has no node yet.
  return nodes.finish(nodes.ensure(call, { type: 'Skipped', templateName }), outcome);
}

function nodeTypeOf(template: Template): NodeType {
  if (template.steps) return 'Steps';
  if (template.dag) return 'DAG';
  if (template.plugin) return 'Plugin';
  return template.suspend ? 'Suspend' : 'Pod';
}

function body(run: Run, activation: Activation, { resultIsUsed = false }: Call): Routine<Outcome> {
  const { template, scope } = activation;
  if (template.steps) return steps(run, activation, template.steps);
  if (template.dag) return dag(run, activation, template.dag);
  if (template.suspend) return suspend(run, activation, template.suspend.duration);
  const fill = (text: string): string => scope.fill(text);
  const step =
    resourceStepOf(template, fill) ??
    helmStepOf(template, fill) ??
    containerStepOf(template, fill, resultIsUsed);
  if (step !== undefined) return work(run, activation, step);
  throw new Error(`the template '${template.name}' passed validation but has no body`);
}

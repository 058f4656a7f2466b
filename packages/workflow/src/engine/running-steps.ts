// Reads a running step back from a stored workflow, by following its node's boundaries. Nothing is run or decided.
import { BelayError } from '@belay/core';
import { variablesFrom, type Scope, type Variables } from '@belay/expressions';
import { goRecords } from '../spec/go-records.ts';
import { itemsOf, itemVariables, loopsOf } from '../spec/loops.ts';
import type { Workflow, WorkflowStep } from '../spec/schema.ts';
import { membersOf, TemplateLibrary, type Callee } from '../spec/template-library.ts';
import { isFailure, isFinished, isStep, type NodeStatus, type WorkflowStatus } from '../status/types.ts';
import { kindOf } from '../templates/kinds.ts';
import { CancelScope } from './coroutines/cancel-scope.ts';
import { ParallelismLimit } from './coroutines/parallelism.ts';
import { Scheduler } from './coroutines/scheduler.ts';
import { invoke } from './flow/invoke.ts';
import { iterationsOf } from './flow/iterations.ts';
import { Locks } from './flow/locks.ts';
import { prepare } from './lifecycle/prepare.ts';
import { NodeTree, storedTime } from './nodes/node-tree.ts';
import type { Start } from './protocol/effects.ts';
import { Outbox } from './protocol/outbox.ts';
import type { RunState } from './run-state.ts';
import { Globals } from './scope/globals.ts';
import { enterTemplate } from './scope/inputs.ts';
import { resultVariables, type MemberResult } from './scope/results.ts';

type RunningStep = Pick<Start, 'step' | 'idempotencyKey'>;

/** Gives a look-up by node id of the Running steps, as an engine would resume them. */
export function runningSteps(
  workflow: Workflow,
  stored: WorkflowStatus,
  now: number,
): (id: string) => RunningStep | undefined {
  if (stored.phase !== 'Running') return () => undefined;
  const run = restoreState(workflow, stored, now);
  return (id) => {
    const node = run.nodes.byId(id);
    const isUndo = /\.hooks\.on-stop-\d+$/.test(node?.name ?? '');
    if (node?.phase !== 'Running' || !isStep(node) || isUndo) return undefined;
    try {
      const { template, scope } = restoreScope(run, node);
      const inputs = { fill: (text: string) => scope.fill(text), artifacts: node.inputs?.artifacts };
      const step = kindOf(template)?.stepOf(template, inputs);
      return step && { step, idempotencyKey: run.outbox.seedOf(id) };
    } catch (error) {
      // An engine would not resume a step whose tags no longer resolve.
      if (error instanceof BelayError) return undefined;
      throw error;
    }
  };
}

interface NodeScope extends Callee {
  readonly node: NodeStatus;
  readonly scope: Scope;
}

/** A node's template, and the variables that the template has. */
function restoreScope(run: RunState, node: NodeStatus): NodeScope {
  const { name, templateScope, templateName, templateRef } = node;
  const boundary = run.nodes.byId(node.boundaryID);
  const parent = boundary && restoreScope(run, boundary);
  const [, called = name, attempt] = (node.nodeFlag?.retried && /^(.*)\((\d+)\)$/.exec(name)) || [];
  const [, memberName, item] =
    /^(?:\[\d+\])?\.([-\w]+)(?:\((\d+):)?/.exec(called.slice(boundary?.name.length)) ?? [];
  const member = parent && membersOf(parent.template).find((each) => each.name === memberName);
  const inline = (templateName ?? templateRef) ? undefined : member?.inline;
  const found = run.library.find(templateScope, { template: templateName, templateRef, inline });
  if (found === undefined) throw new BelayError('InvalidWorkflow', `the template of '${name}' is undefined`);

  const own = variablesFrom(parent && member ? [[`${prefixOf(parent)}.name`, member.name]] : []);
  const retry = attempt === undefined ? own : retryVariables(run, called, Number(attempt));
  const locals: Variables = (variable) => retry(variable) ?? own(variable);
  const caller = parent && member && inline ? callerScope(run, parent, member, item) : run.globals.scope;
  const call = { name, template: found.template, locals, boundary, caller, origin: {}, arguments: {} };
  return { ...found, node, scope: enterTemplate(run, call).scope };
}

/** What an inline template has from its caller: the caller's variables, its members' results and the loop's item. */
function callerScope(
  run: RunState,
  parent: NodeScope,
  member: WorkflowStep,
  item: string | undefined,
): Scope {
  const results = membersOf(parent.template).flatMap((each) => resultOf(run, parent, each) ?? []);
  const where = { prefix: prefixOf(parent), templateScope: parent.templateScope };
  const scope = parent.scope.with(
    resultVariables(run, where, new Map(results.map((result) => [result.member.name, result]))),
    { now: () => run.scheduler.now, seed: run.outbox.seedOf(`call ${nodeNameOf(parent, member)}`) },
  );
  if (item === undefined) return scope;
  const items = itemsOf(member, (text) => scope.fill(text, { strict: true }));
  return scope.with(itemVariables(items[Number(item)] ?? null));
}

/** Undefined until the member has ended, or is a daemon that is ready. */
function resultOf({ nodes }: RunState, parent: NodeScope, member: WorkflowStep): MemberResult | undefined {
  const name = nodeNameOf(parent, member);
  const node = nodes.named(name);
  const loop = { name, parent: node ?? nodes.named(name.slice(0, name.lastIndexOf('.'))) };
  const items =
    loopsOf(member).length > 0 && (node?.type !== 'Skipped' || node.message === 'Skipped, empty params')
      ? iterationsOf(nodes, loop, () => []).flatMap((iteration) => nodes.named(iteration.name) ?? [])
      : undefined;
  const all = node ? [node] : (items ?? []);
  if (all.length === 0 || !all.every((each) => isFinished(each) || nodes.wasReady(each))) return undefined;
  const phases = all.map((each) => (nodes.wasReady(each) ? 'Running' : each.phase));
  return { member, node, items, phase: (node ? phases[0] : phases.findLast(isFailure)) ?? 'Succeeded' };
}

function prefixOf({ template }: NodeScope): string {
  return template.steps ? 'steps' : 'tasks';
}

function nodeNameOf({ node, template }: NodeScope, member: WorkflowStep): string {
  const group = template.steps?.findIndex((steps) => steps.includes(member));
  return `${node.name}${group === undefined ? '' : `[${group}]`}.${member.name}`;
}

function retryVariables({ nodes }: RunState, called: string, attempt: number): Variables {
  const previous = nodes.named(`${called}(${attempt - 1})`);
  const took = previous ? nodes.timeOf(previous, 'finishedAt') - nodes.timeOf(previous, 'startedAt') : 0;
  return variablesFrom([
    ['node.name', called],
    ['retries', String(attempt)],
    ['lastRetry.exitCode', previous ? (previous.outputs?.exitCode ?? '-1') : '0'],
    ['lastRetry.status', previous?.phase ?? ''],
    ['lastRetry.message', previous?.message ?? ''],
    ['lastRetry.duration', String(Math.floor(took / 1000))],
  ]);
}

/** The state in which an engine would start, with the workflow's own variables resolved. No template is invoked. */
function restoreState(workflow: Workflow, stored: WorkflowStatus, now: number): RunState {
  const { metadata, spec } = workflow;
  const scheduler = new Scheduler(now);
  const outbox = new Outbox(metadata.uid ?? '', Number(metadata.annotations?.['belay/attempt']) || 0);
  const exported = new Map(
    stored.outputs?.parameters?.map(({ name, value = '' }) => [name, { name, value }]),
  );
  const clock = { now: () => now, startedAt: () => storedTime(stored.startedAt, now) };
  const imported = { ...workflow.imported, ...stored.storedTemplates };
  const run: RunState = {
    metadata,
    spec,
    scheduler,
    outbox,
    exported,
    globals: new Globals(workflow, exported, clock),
    nodes: new NodeTree(metadata.name ?? '', Object.values(stored.nodes ?? {}), scheduler),
    library: new TemplateLibrary({ ...workflow, imported }),
    locks: new Locks(workflow, stored.synchronization, outbox, () => {}),
    owned: { claims: [], budgets: [], hasClaims: true },
    workflowParallelism: new ParallelismLimit(scheduler, undefined),
    mainScope: new CancelScope(scheduler),
    exitScope: new CancelScope(scheduler),
    invoke: (invocation) => invoke(run, invocation),
  };
  // For a workflow that has started, this runs to its end without waiting.
  prepare(run, true, () => {}).next();
  const root = run.nodes.named(metadata.name ?? '');
  if (root && isFinished(root))
    run.globals.result = {
      phase: isFailure(root.phase) ? root.phase : 'Succeeded',
      failures: describeFailures(run),
    };
  return run;
}

function describeFailures({ nodes, metadata }: RunState): string {
  const failures = [...nodes.all()]
    .filter(({ phase, name }) => isFailure(phase) && !name.startsWith(`${metadata.name}.hooks.`))
    .filter((node) => !nodes.isInExitHandler(node))
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .map(({ name, displayName, message = '', phase, finishedAt, ...node }) => {
      const templateName = node.templateName ?? node.templateRef?.template ?? '';
      const podName = nodes.podName(name, templateName);
      return { displayName, message, templateName, phase, podName, finishedAt };
    });
  return JSON.stringify(failures.length > 0 ? goRecords(failures) : 'null');
}

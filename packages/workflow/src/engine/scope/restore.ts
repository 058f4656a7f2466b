// Rebuilds the variables of a node from the stored status, outside the routine that runs it.
import { variablesFrom, type Scope, type Variables } from '@belay/expressions';
import { StepRepository } from '../../artifacts/repository.ts';
import { itemVariables } from '../../spec/items.ts';
import { loopsOf } from '../../spec/loops.ts';
import type { Artifact, WorkflowStep } from '../../spec/schema.ts';
import { membersOf, type Callee } from '../../spec/template-library.ts';
import { clusterOf } from '../../status/cluster.ts';
import { hadNoItems } from '../../status/messages.ts';
import { isFailure, isFinished, type NodeStatus } from '../../status/types.ts';
import { kindOf, withCluster, type Step } from '../../templates/kinds.ts';
import { iterationsOf } from '../flow/iterations.ts';
import { readLoopList } from '../flow/loop-list.ts';
import type { RunState } from '../run-state.ts';
import { enterTemplate } from './inputs.ts';
import { resultVariables, type MemberResult } from './results.ts';
import { attemptVariables } from './retries.ts';

/** A node's template and, if it is in a Steps or DAG node, that boundary and the step or task that it stands for. */
export interface NodeSource extends Callee {
  readonly node: NodeStatus;
  readonly parent: NodeSource | undefined;
  readonly member: WorkflowStep | undefined;
}

export function nodeSourceOf(run: RunState, node: NodeStatus): NodeSource | undefined {
  const { name, templateScope, templateName: template, templateRef } = node;
  const boundary = run.nodes.byId(node.boundaryID);
  const parent = boundary && nodeSourceOf(run, boundary);
  const [, memberName] = memberPattern.exec(name.slice(boundary?.name.length)) ?? [];
  const member = parent && membersOf(parent.template).find((each) => each.name === memberName);
  const inline = (template ?? templateRef) ? undefined : member?.inline;
  const callee = run.library.find(templateScope, { template, templateRef, inline });
  return callee && { ...callee, node, parent, member };
}

/** What follows the boundary's name in a node's name: the member's name, and the index of a loop's item. */
const memberPattern = /^(?:\[\d+\])?\.([-\w]+)(?:\((\d+):)?/;

/** The step that a node runs or ran, and the variables that its tags were filled from. */
export function restoreStep(run: RunState, source: NodeSource): { step: Step | undefined; scope: Scope } {
  const { template, node } = source;
  const scope = restoreScope(run, source);
  const fill = (text: string): string => scope.fill(text);
  const locate = (artifact: Artifact): Artifact => new StepRepository(run, template, fill).locate(artifact);
  const step = kindOf(template)?.stepOf(template, { fill, locate, artifacts: node.inputs?.artifacts });
  return { step: step && withCluster(step, clusterOf(node)), scope };
}

function restoreScope(run: RunState, { node, template, parent, member }: NodeSource): Scope {
  const { name } = node;
  const [, called = name, attempt] = (node.nodeFlag?.retried && /^(.*)\((\d+)\)$/.exec(name)) || [];
  const own = variablesFrom(parent && member ? [[`${prefixOf(parent)}.name`, member.name]] : []);
  const retry = attempt === undefined ? own : attemptVariables(run.nodes, called, Number(attempt));
  const locals: Variables = (variable) => retry(variable) ?? own(variable);
  const [, , item] = memberPattern.exec(name.slice(parent?.node.name.length)) ?? [];
  const isInline = parent && member?.inline === template;
  const caller = isInline ? callerScope(run, parent, member, item) : run.globals.scope;
  return enterTemplate(run, {
    name,
    template,
    locals,
    boundary: parent?.node,
    caller,
    origin: {},
    arguments: {},
  }).scope;
}

/** What an inline template has from its caller: the caller's variables, its members' results and the loop's item. */
function callerScope(
  run: RunState,
  parent: NodeSource,
  member: WorkflowStep,
  item: string | undefined,
): Scope {
  const results = membersOf(parent.template).flatMap((each) => resultOf(run, parent, each) ?? []);
  const where = { prefix: prefixOf(parent), templateScope: parent.templateScope };
  const scope = restoreScope(run, parent).with(
    resultVariables(run, where, new Map(results.map((result) => [result.member.name, result]))),
    { now: () => run.scheduler.now, seed: run.outbox.seedOf(`call ${nodeNameOf(parent, member)}`) },
  );
  if (item === undefined) return scope;
  const { items } = readLoopList(
    member,
    scope,
    groupOf(run.nodes, nodeNameOf(parent, member)),
    run.outbox.attempt,
  );
  return scope.with(itemVariables(items[Number(item)] ?? 'null'));
}

/** Undefined until the member has ended, or is a daemon that is ready. */
function resultOf({ nodes }: RunState, parent: NodeSource, member: WorkflowStep): MemberResult | undefined {
  const name = nodeNameOf(parent, member);
  const node = nodes.named(name);
  const loop = { name, parent: groupOf(nodes, name) };
  const items =
    loopsOf(member).length > 0 && (node?.type !== 'Skipped' || hadNoItems(node))
      ? iterationsOf(nodes, loop, () => []).flatMap((iteration) => nodes.named(iteration.name) ?? [])
      : undefined;
  const all = node ? [node] : (items ?? []);
  if (all.length === 0 || !all.every((each) => isFinished(each) || nodes.wasReady(each))) return undefined;
  const phases = all.map((each) => (nodes.wasReady(each) ? 'Running' : each.phase));
  return { member, node, items, phase: (node ? phases[0] : phases.findLast(isFailure)) ?? 'Succeeded' };
}

/** The node that lists the iterations of a loop: its own in a DAG, and else its StepGroup. */
function groupOf(nodes: RunState['nodes'], name: string): NodeStatus | undefined {
  return nodes.named(name) ?? nodes.named(name.slice(0, name.lastIndexOf('.')));
}

function prefixOf({ template }: NodeSource): string {
  return template.steps ? 'steps' : 'tasks';
}

function nodeNameOf({ node, template }: NodeSource, member: WorkflowStep): string {
  const group = template.steps?.findIndex((steps) => steps.includes(member));
  return `${node.name}${group === undefined ? '' : `[${group}]`}.${member.name}`;
}

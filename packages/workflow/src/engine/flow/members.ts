import { hasUnknown } from '@belay/core';
import { evaluateWhen, variablesFrom, type Scope } from '@belay/expressions';
import { itemVariables } from '../../spec/items.ts';
import { loopsOf } from '../../spec/loops.ts';
import type { WorkflowStep } from '../../spec/schema.ts';
import { hooksOf } from '../../spec/template-library.ts';
import { hadNoItems, noItems } from '../../status/messages.ts';
import { isFailure, isFinished, type NodePhase, type NodeStatus } from '../../status/types.ts';
import { ParallelismLimit } from '../coroutines/parallelism.ts';
import type { Routine } from '../coroutines/scheduler.ts';
import { originOf, type NodeOutcome, type NodePosition } from '../nodes/node-tree.ts';
import type { RunState } from '../run-state.ts';
import { outputArtifacts } from '../scope/artifacts.ts';
import { outputParameters } from '../scope/outputs.ts';
import { resultsUsedIn, resultVariables, type MemberResult } from '../scope/results.ts';
import { errorOutcome, type ActiveTemplate, type CallContext, type CallResult } from './call.ts';
import { Daemons } from './daemons.ts';
import { Hooks } from './hooks.ts';
import { iterationsOf } from './iterations.ts';
import { readLoopList, unknownItemFields, unknownLoopItem, type LoopList } from './loop-list.ts';

const failedFast = 'template has failed or errored children and failFast enabled';

export function continuesOn({ continueOn }: WorkflowStep, phase: NodePhase): boolean {
  return (
    (phase === 'Failed' && continueOn?.failed === true) || (phase === 'Error' && continueOn?.error === true)
  );
}

/** `owner` is how tags name the member, such as `steps.build`. */
function* runEndHooks(hooks: Hooks, ended: NodeStatus, scopeOf: () => Scope, owner: string): Routine<void> {
  hooks.fire(ended, scopeOf(), true);
  yield* hooks.awaitFired();
  // As in Argo, an output that a failed step did not give is empty here, so that its clean-up still runs.
  const missing = (name: string): string | undefined =>
    isFailure(ended.phase) && name.startsWith(`${owner}.outputs.parameters.`) ? '' : undefined;
  yield* hooks.runExitHook(scopeOf().orElse(missing), [ended]);
}

/** Runs the members of one Steps or DAG node, which are its steps or tasks, and gives later ones the results of earlier ones. */
export class Members {
  readonly #run: RunState;
  readonly #boundary: ActiveTemplate;
  readonly #prefix: 'steps' | 'tasks';
  readonly #parallelism: ParallelismLimit;
  readonly #daemons: Daemons;
  readonly #scope: Scope;
  readonly #results = new Map<string, MemberResult>();
  #hasFailure = false;

  constructor(run: RunState, boundary: ActiveTemplate, prefix: 'steps' | 'tasks') {
    this.#run = run;
    this.#boundary = boundary;
    this.#prefix = prefix;
    this.#parallelism = new ParallelismLimit(run.scheduler, boundary.template.parallelism);
    this.#daemons = new Daemons(run.scheduler);
    const results = resultVariables(run, { prefix, templateScope: boundary.templateScope }, this.#results);
    this.#scope = boundary.scope.with(results, { now: () => run.scheduler.now });
  }

  /** Why nothing more may start, if that is so. */
  get blockedBecause(): string | undefined {
    return (
      this.#boundary.cancelScope.cancellation?.message ??
      (this.#hasFailure && this.#boundary.template.failFast ? failedFast : undefined)
    );
  }

  /** Runs a member, or each item of its loop. Undefined if none of it was allowed to start. */
  *run(member: WorkflowStep, position: NodePosition): Routine<MemberResult | undefined> {
    const { outbox } = this.#run;
    const scope = this.#scope.with(() => undefined, { seed: outbox.seedOf(`call ${position.name}`) });
    if (loopsOf(member).length > 0) return yield* this.#loop(member, position, scope);
    const node = yield* this.#runOne(member, position, scope);
    return node && this.#record(member, node);
  }

  *#loop(member: WorkflowStep, position: NodePosition, scope: Scope): Routine<MemberResult | undefined> {
    const { nodes, scheduler, outbox, footprint, assumptions } = this.#run;
    const { cancelScope } = this.#boundary;
    const existing = nodes.named(position.name);
    if (existing?.type === 'Skipped')
      return this.#record(member, existing, hadNoItems(existing) ? [] : undefined);
    const parent = this.#prefix === 'tasks' ? existing : position.after()[0];
    const isOverLimit = cancelScope.cancellation?.reason === 'LimitExceeded';
    if (
      isOverLimit &&
      !existing &&
      iterationsOf(nodes, { name: position.name, parent }, () => []).length === 0
    )
      return undefined;
    const unknownItem = assumptions && unknownLoopItem(member, scope);
    let iterations;
    let list: LoopList | undefined;
    try {
      iterations = iterationsOf(nodes, { name: position.name, parent }, () =>
        unknownItem ? [unknownItem] : (list = readLoopList(member, scope, parent, outbox.attempt)).items,
      );
    } catch (error) {
      // A member that `when` skips does not need a valid list.
      const outcome = this.#skippedByWhen(member, scope, position.name);
      const skipped = this.#skip(
        member,
        position,
        outcome?.phase === 'Skipped' ? outcome : errorOutcome(error),
      );
      return this.#record(member, skipped);
    }
    if (iterations.length === 0) return this.#record(member, this.#skip(member, position, noItems), []);

    const group =
      this.#prefix === 'tasks'
        ? nodes.ensure(position, { type: 'TaskGroup', ...originOf(member) })
        : undefined;
    const holder = group ?? parent;
    if (holder && list) nodes.addInputs(holder, list.toStore);
    const after = group ? (): NodeStatus[] => [group] : position.after;
    const release = footprint.holdItems(iterations.length, cancelScope);
    const ended = yield* scheduler.all(iterations, ({ name, item }) => {
      const caller = scope.with(itemVariables(item), { seed: outbox.seedOf(`call ${name}`) });
      if (unknownItem) assumptions.add(name, 'its list of items is not known yet');
      return this.#runOne(
        member,
        { ...position, name, after },
        assumptions ? caller.with(unknownItemFields(item)) : caller,
      );
    });
    release();
    const started = ended.filter((node) => node !== undefined);
    const failure = started.map((node) => this.effectivePhase(node)).findLast(isFailure);
    const phase = failure ?? (started.length < iterations.length ? 'Failed' : 'Succeeded');
    if (group)
      nodes.finish(group, {
        phase,
        message: failure || phase === 'Succeeded' ? undefined : this.blockedBecause,
      });
    return { ...this.#record(member, group, started, phase), isPartial: started.length < iterations.length };
  }

  omit(member: WorkflowStep, position: NodePosition): MemberResult {
    const outcome = { phase: 'Omitted', message: 'omitted: depends condition not met' } as const;
    return this.#record(member, this.#skip(member, position, outcome));
  }

  /** A daemon that was once ready counts as Running, even if it has ended since. */
  effectivePhase(node: NodeStatus): NodePhase {
    return this.#run.nodes.wasReady(node) ? 'Running' : node.phase;
  }

  /** Stops the daemons, and returns the boundary's outcome. `last` holds the nodes that it ended with. */
  *close(last: readonly NodeStatus[], failure: NodeOutcome | undefined): Routine<NodeOutcome> {
    yield* this.#daemons.stop();
    const outboundNodes = [...new Set(last.flatMap((node) => this.#run.nodes.outboundOf(node)))].map(
      ({ id }) => id,
    );
    if (this.blockedBecause !== undefined)
      return { phase: 'Failed', message: this.blockedBecause, outboundNodes };
    if (failure !== undefined) return { ...failure, outboundNodes };
    try {
      const { template, node } = this.#boundary;
      const parameters = outputParameters(template, this.#scope);
      const artifacts = outputArtifacts(template, { scope: this.#scope, held: node.inputs?.artifacts ?? [] });
      return {
        phase: 'Succeeded',
        outputs: (parameters ?? artifacts) && { parameters, artifacts },
        outboundNodes,
      };
    } catch (error) {
      return { ...errorOutcome(error), outboundNodes };
    }
  }

  /** Runs a member or one item of its loop. Its hooks delay what follows, and never change its result. */
  *#runOne(member: WorkflowStep, position: NodePosition, caller: Scope): Routine<CallResult> {
    const run = this.#run;
    const { template, cancelScope, depth } = this.#boundary;
    if (run.nodes.named(position.name) === undefined) {
      // After a restart, the stored failures of other members have to be seen first.
      if (template.failFast) yield* run.scheduler.afterOthers();
      if (this.blockedBecause !== undefined) return undefined;
      const outcome =
        this.#skippedByWhen(member, caller, position.name) ?? this.#skippedAsRecursion(member, position.name);
      if (outcome !== undefined) return this.#skip(member, position, outcome);
    }
    const context: CallContext = {
      ...position,
      caller,
      parent: template,
      locals: variablesFrom([[`${this.#prefix}.name`, member.name]]),
      cancelScope,
      parallelism: this.#parallelism,
      daemons: this.#daemons,
      isBlocked: () => this.blockedBecause !== undefined,
      resultIsUsed: resultsUsedIn(template).has(member.name),
      depth: depth + 1,
    };
    const hooks = new Hooks(run, context, hooksOf(member));
    const where = { prefix: this.#prefix, templateScope: position.templateScope };
    const scopeWith = (node: NodeStatus, phase: NodePhase): Scope =>
      caller.with(resultVariables(run, where, new Map([[member.name, { member, node, phase }]])));
    // After a restart the node may have ended already, but its hooks first see it as it was when it started.
    const fireStartHooks = (node: NodeStatus): void => {
      const started = isFinished(node) ? { ...node, outputs: undefined, children: [] } : node;
      if (node.type !== 'Skipped') hooks.fire(node, scopeWith(started, 'Running'), false);
    };
    const stopWaiting = hooks.areWaiting ? run.nodes.whenCreated(position.name, fireStartHooks) : undefined;
    const node = yield* run.invoke({ ...context, reference: member });
    stopWaiting?.();
    if (node === undefined) return undefined;
    this.#hasFailure ||= isFailure(this.effectivePhase(node));
    if (node.type === 'Skipped') return node;
    if (member.onExit === undefined && member.hooks === undefined) return node;
    const endHooks = runEndHooks(
      hooks,
      node,
      () => scopeWith(node, node.phase),
      `${this.#prefix}.${member.name}`,
    );
    if (isFinished(node) && !run.nodes.wasReady(node)) yield* endHooks;
    else this.#daemons.defer(endHooks);
    return node;
  }

  /** Undefined if the member is to run. */
  #skippedByWhen({ when }: WorkflowStep, scope: Scope, name: string): NodeOutcome | undefined {
    try {
      const text = when ? scope.fill(when, { strict: true }) : '';
      const assumptions = hasUnknown(text) ? this.#run.assumptions : undefined;
      assumptions?.add(name, `when '${text.trim()}' is not known yet`);
      return assumptions || evaluateWhen(text)
        ? undefined
        : { phase: 'Skipped', message: `when '${text.trim()}' evaluated false` };
    } catch (error) {
      return errorOutcome(error);
    }
  }

  /** In a dry run, nothing known would end a recursion that depends on an unknown value. */
  #skippedAsRecursion({ template, templateRef }: WorkflowStep, name: string): NodeOutcome | undefined {
    const { nodes, assumptions } = this.#run;
    if (!assumptions?.covers(name)) return undefined;
    const [callee, { node }] = [template ?? templateRef?.template, this.#boundary];
    const callers = [node, ...nodes.boundariesOf(node)].map(
      (each) => each.templateName ?? each.templateRef?.template,
    );
    if (callee === undefined || !callers.includes(callee)) return undefined;
    assumptions.add(name, 'it is a recursion');
    return { phase: 'Skipped', message: `it would run ${callee} again, an unknown number of times` };
  }

  /** Makes the node of a member that does not run. */
  #skip(member: WorkflowStep, position: NodePosition, outcome: NodeOutcome): NodeStatus {
    const { nodes } = this.#run;
    return nodes.finish(nodes.ensure(position, { type: 'Skipped', ...originOf(member) }), outcome);
  }

  #record(
    member: WorkflowStep,
    node: NodeStatus | undefined,
    items?: readonly NodeStatus[],
    phase = node && this.effectivePhase(node),
  ): MemberResult {
    const result = { member, node, items, phase: phase ?? 'Succeeded' };
    this.#hasFailure ||= isFailure(result.phase);
    this.#results.set(member.name, result);
    return result;
  }
}

import { isUnresolved, type Scope } from '@belay/expressions';
import type { Hook } from '../../spec/schema.ts';
import type { NodeStatus } from '../../status/types.ts';
import { Latch, type Routine } from '../coroutines/scheduler.ts';
import { originOf } from '../nodes/node-tree.ts';
import type { RunState } from '../run-state.ts';
import { errorOutcome, type CallContext, type CallResult } from './call.ts';

/** The hooks of one step, one task or the workflow. Each fires once, and none changes its owner's result. */
export class Hooks {
  readonly #run: RunState;
  readonly #owner: CallContext;
  readonly #exit: Hook | undefined;
  readonly #waiting: Map<string, Hook>;
  readonly #fired: Latch[] = [];

  constructor(run: RunState, owner: CallContext, { exit, ...others }: Readonly<Record<string, Hook>>) {
    this.#run = run;
    this.#owner = owner;
    this.#exit = exit;
    this.#waiting = new Map(Object.entries(others));
  }

  get areWaiting(): boolean {
    return this.#waiting.size > 0;
  }

  /** Starts the hooks whose expressions hold. Until the owner `hasEnded`, a hook that cannot be evaluated keeps waiting. */
  fire(owner: NodeStatus, caller: Scope, hasEnded: boolean): void {
    for (const [name, hook] of this.#waiting) {
      const context = this.#contextOf(`${owner.name}.hooks.${name}`, () => [owner], caller);
      const routine = this.#ifDue(hook, context, hasEnded);
      if (routine === undefined) continue;
      const ended = new Latch();
      this.#waiting.delete(name);
      this.#fired.push(ended);
      this.#run.scheduler.spawn(routine, () => ended.open());
    }
  }

  *awaitFired(): Routine<void> {
    for (const ended of this.#fired.splice(0)) yield* ended.wait();
  }

  /** With no arguments of its own, the exit hook takes the workflow's. Its node is a child of the nodes in `after`. */
  *runExitHook(caller: Scope, after: readonly NodeStatus[]): Routine<CallResult> {
    const run = this.#run;
    if (this.#exit === undefined) return undefined;
    const { parameters = [], artifacts = [] } = this.#exit.arguments ?? {};
    const hook =
      parameters.length + artifacts.length > 0
        ? this.#exit
        : { ...this.#exit, arguments: run.globals.arguments };
    const context = {
      ...this.#contextOf(`${this.#owner.name}.onExit`, () => after, caller),
      cancelScope: run.exitScope,
    };
    const routine = this.#ifDue(hook, context, true);
    return routine && (yield* routine);
  }

  #contextOf(name: string, after: CallContext['after'], caller: Scope): CallContext {
    return {
      ...this.#owner,
      name,
      after,
      caller,
      flag: { hooked: true },
      isBlocked: undefined,
      resultIsUsed: false,
    };
  }

  #ifDue(hook: Hook, context: CallContext, hasEnded: boolean): Routine<CallResult> | undefined {
    const { nodes, invoke, assumptions } = this.#run;
    const { caller, name } = context;
    try {
      const isDue =
        nodes.named(name) !== undefined || !hook.expression || caller.holds(caller.fill(hook.expression));
      if (isDue === undefined) assumptions?.add(name, `its expression '${hook.expression}' is not known yet`);
      return isDue === false ? undefined : invoke({ ...context, reference: hook });
    } catch (error) {
      const outcome = errorOutcome(error);
      if (!hasEnded || (isUnresolved(error) && context.cancelScope.cancellation)) return undefined;
      nodes.finish(nodes.ensure(context, { type: 'Skipped', ...originOf(hook) }), outcome);
      return invoke({ ...context, reference: hook });
    }
  }
}

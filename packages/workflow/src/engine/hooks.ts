import { isUnresolved, type Scope } from '@belay/expressions';
import type { Hook } from '../spec/schema.ts';
import type { NodeStatus } from '../status.ts';
import { errorOutcome, type Ended, type Run, type Setting } from './call.ts';
import { originOf } from './node-tree.ts';
import { Inbox, type Routine } from './scheduler.ts';

/** The hooks of one step, one task or the workflow. Each fires once, and none changes its owner's result. */
export class Hooks {
  readonly #run: Run;
  readonly #owner: Setting;
  readonly #exit: Hook | undefined;
  readonly #waiting: Map<string, Hook>;
  readonly #fired: Inbox<object>[] = [];

  constructor(run: Run, owner: Setting, { exit, ...others }: Readonly<Record<string, Hook>>) {
    this.#run = run;
    this.#owner = owner;
    this.#exit = exit;
    this.#waiting = new Map(Object.entries(others));
  }

  get areWaiting(): boolean {
    return this.#waiting.size > 0;
  }

  /** Starts those whose expressions hold. Until the owner `hasEnded`, one that lacks a variable only waits. */
  fire(owner: NodeStatus, caller: Scope, hasEnded: boolean): void {
    for (const [name, hook] of this.#waiting) {
      const setting = this.#settingOf(`${owner.name}.hooks.${name}`, () => [owner], caller);
      const routine = this.#ifDue(hook, setting, hasEnded);
      if (routine === undefined) continue;
      const ended = new Inbox<object>();
      this.#waiting.delete(name);
      this.#fired.push(ended);
      this.#run.scheduler.spawn(routine, () => ended.put({}));
    }
  }

  *settle(): Routine<void> {
    for (const ended of this.#fired.splice(0)) yield* ended.take();
  }

  /** With no arguments of its own, the exit hook takes the workflow's. It hangs under `after`, if anything. */
  *exit(caller: Scope, after: readonly NodeStatus[]): Routine<Ended> {
    const run = this.#run;
    if (this.#exit === undefined) return undefined;
    const { parameters = [], artifacts = [] } = this.#exit.arguments ?? {};
    const hook =
      parameters.length + artifacts.length > 0 ? this.#exit : { ...this.#exit, arguments: run.arguments() };
    const setting = {
      ...this.#settingOf(`${this.#owner.name}.onExit`, () => after, caller),
      region: run.handlers,
    };
    const routine = this.#ifDue(hook, setting, true);
    return routine && (yield* routine);
  }

  #settingOf(name: string, after: Setting['after'], caller: Scope): Setting {
    return {
      ...this.#owner,
      name,
      after,
      caller,
      flag: { hooked: true },
      isBarred: undefined,
      resultIsUsed: false,
    };
  }

  #ifDue(hook: Hook, setting: Setting, hasEnded: boolean): Routine<Ended> | undefined {
    const { nodes, invoke } = this.#run;
    const { caller, name } = setting;
    try {
      const isDue =
        nodes.named(name) !== undefined || !hook.expression || caller.holds(caller.fill(hook.expression));
      return isDue ? invoke({ ...setting, reference: hook }) : undefined;
    } catch (error) {
      const outcome = errorOutcome(error);
      if (!hasEnded || (isUnresolved(error) && setting.region.halted !== undefined)) return undefined;
      nodes.finish(nodes.ensure(setting, { type: 'Skipped', ...originOf(hook) }), outcome);
      return invoke({ ...setting, reference: hook });
    }
  }
}

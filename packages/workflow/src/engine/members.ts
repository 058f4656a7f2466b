import { evaluateWhen, variablesFrom, type Scope } from '@belay/expressions';
import { hooksOf } from '../spec/library.ts';
import { itemsOf, itemVariables, loopsOf } from '../spec/loops.ts';
import type { Step } from '../spec/schema.ts';
import { isFailure, isFinished, type NodePhase, type NodeStatus } from '../status.ts';
import { errorOutcome, type Activation, type Ended, type Run, type Setting } from './call.ts';
import { Daemons } from './daemons.ts';
import { Hooks } from './hooks.ts';
import { originOf, type Outcome, type Place } from './node-tree.ts';
import { outputParameters } from './outputs.ts';
import { resultsUsedIn, resultVariables, type Ending } from './results.ts';
import { roundsOf } from './rounds.ts';
import type { Routine } from './scheduler.ts';
import { Slots } from './slots.ts';

const failedFast = 'template has failed or errored children and failFast enabled';
const noItems: Outcome = { phase: 'Skipped', message: 'Skipped, empty params' };

export function continuesOn({ continueOn }: Step, phase: NodePhase): boolean {
  return (
    (phase === 'Failed' && continueOn?.failed === true) || (phase === 'Error' && continueOn?.error === true)
  );
}

export function childFailed(child: NodeStatus): string {
  return `child '${child.id}' failed`;
}

/** The steps or tasks of one Steps or DAG node: runs them, and lets later ones see how they ended. */
export class Members {
  readonly #run: Run;
  readonly #boundary: Activation;
  readonly #prefix: 'steps' | 'tasks';
  readonly #slots: Slots;
  readonly #daemons: Daemons;
  readonly #scope: Scope;
  readonly #endings = new Map<string, Ending>();
  #hasFailure = false;

  constructor(run: Run, boundary: Activation, prefix: 'steps' | 'tasks') {
    this.#run = run;
    this.#boundary = boundary;
    this.#prefix = prefix;
    this.#slots = new Slots(run.scheduler, boundary.template.parallelism);
    this.#daemons = new Daemons(run);
    const results = resultVariables(run, { prefix, home: boundary.home }, this.#endings);
    this.#scope = boundary.scope.with(results, { now: () => run.scheduler.now });
  }

  /** Why nothing more may start, if that is so. */
  get barred(): string | undefined {
    return (
      this.#boundary.region.halted ??
      (this.#hasFailure && this.#boundary.template.failFast ? failedFast : undefined)
    );
  }

  /** Runs a member, or each item of its loop. Undefined if none of it was allowed to start. */
  *run(member: Step, place: Place): Routine<Ending | undefined> {
    const { outbox } = this.#run;
    const scope = this.#scope.with(() => undefined, { seed: outbox.seedOf(`call ${place.name}`) });
    if (loopsOf(member).length > 0) return yield* this.#loop(member, place, scope);
    const node = yield* this.#runOne(member, place, scope);
    return node && this.#note(member, node);
  }

  *#loop(member: Step, place: Place, scope: Scope): Routine<Ending> {
    const { nodes, scheduler, outbox } = this.#run;
    const existing = nodes.named(place.name);
    if (existing?.type === 'Skipped')
      return this.#note(member, existing, existing.message === noItems.message ? [] : undefined);
    let rounds;
    try {
      const parent = this.#prefix === 'tasks' ? existing : place.after()[0];
      rounds = roundsOf(nodes, { name: place.name, parent }, () =>
        itemsOf(member, (text) => scope.fill(text, { strict: true })),
      );
    } catch (error) {
      // What `when` rules out may have no list to go through.
      const outcome = this.#whenOf(member, scope);
      return this.#note(
        member,
        this.#pass(member, place, outcome?.phase === 'Skipped' ? outcome : errorOutcome(error)),
      );
    }
    if (rounds.length === 0) return this.#note(member, this.#pass(member, place, noItems), []);

    const group =
      this.#prefix === 'tasks' ? nodes.ensure(place, { type: 'TaskGroup', ...originOf(member) }) : undefined;
    const after = group ? (): NodeStatus[] => [group] : place.after;
    const ended = yield* scheduler.all(
      rounds.map(({ name, item }) =>
        this.#runOne(
          member,
          { ...place, name, after },
          scope.with(itemVariables(item), { seed: outbox.seedOf(`call ${name}`) }),
        ),
      ),
    );
    const started = ended.filter((node) => node !== undefined);
    const failure = started.map((node) => this.standing(node)).findLast(isFailure);
    const phase = failure ?? (started.length < rounds.length ? 'Failed' : 'Succeeded');
    if (group)
      nodes.finish(group, { phase, message: failure || phase === 'Succeeded' ? undefined : this.barred });
    return { ...this.#note(member, group, started, phase), isPartial: started.length < rounds.length };
  }

  omit(member: Step, place: Place): Ending {
    return this.#note(
      member,
      this.#pass(member, place, { phase: 'Omitted', message: 'omitted: depends condition not met' }),
    );
  }

  /** A daemon that got ready has done its part, whatever has become of it since. */
  standing(node: NodeStatus): NodePhase {
    return this.#run.nodes.wasReady(node) ? 'Running' : node.phase;
  }

  /** Stops the daemons. Gives how the boundary ends, from the nodes that it ended with and the failure that counts. */
  *close(last: readonly NodeStatus[], failure: Outcome | undefined): Routine<Outcome> {
    yield* this.#daemons.stop();
    const outboundNodes = [...new Set(last.flatMap((node) => this.#run.nodes.ends(node)))].map(
      ({ id }) => id,
    );
    if (this.barred !== undefined) return { phase: 'Failed', message: this.barred, outboundNodes };
    if (failure !== undefined) return { ...failure, outboundNodes };
    try {
      const parameters = outputParameters(this.#boundary.template, this.#scope);
      return { phase: 'Succeeded', outputs: parameters && { parameters }, outboundNodes };
    } catch (error) {
      return { ...errorOutcome(error), outboundNodes };
    }
  }

  /** Its hooks delay what follows, and change no result. */
  *#runOne(member: Step, place: Place, caller: Scope): Routine<Ended> {
    const run = this.#run;
    const { template, region, depth } = this.#boundary;
    if (run.nodes.named(place.name) === undefined) {
      // After a restart, the failures that are there already have to be seen first.
      if (template.failFast) yield* run.scheduler.afterOthers();
      if (this.barred !== undefined) return undefined;
      const outcome = this.#whenOf(member, caller);
      if (outcome !== undefined) return this.#pass(member, place, outcome);
    }
    const setting: Setting = {
      ...place,
      caller,
      parent: template,
      locals: variablesFrom([[`${this.#prefix}.name`, member.name]]),
      region,
      slots: this.#slots,
      daemons: this.#daemons,
      isBarred: () => this.barred !== undefined,
      resultIsUsed: resultsUsedIn(template).has(member.name),
      depth: depth + 1,
    };
    const hooks = new Hooks(run, setting, hooksOf(member));
    const seeing = (node: NodeStatus, phase: NodePhase): Scope =>
      caller.with(
        resultVariables(
          run,
          { prefix: this.#prefix, home: place.home },
          new Map([[member.name, { member, node, phase }]]),
        ),
      );
    const begun = (node: NodeStatus): void => {
      if (node.type !== 'Skipped')
        hooks.fire(
          node,
          seeing(isFinished(node) ? { ...node, outputs: undefined, children: [] } : node, 'Running'),
          false,
        );
    };
    const stopWaiting = hooks.areWaiting ? run.nodes.whenMade(place.name, begun) : undefined;
    const node = yield* run.invoke({ ...setting, reference: member });
    stopWaiting?.();
    if (node === undefined) return undefined;
    this.#hasFailure ||= isFailure(this.standing(node));
    if (node.type === 'Skipped') return node;
    function* afterwards(ended: NodeStatus): Routine<void> {
      hooks.fire(ended, seeing(ended, ended.phase), true);
      yield* hooks.settle();
      yield* hooks.exit(seeing(ended, ended.phase), [ended]);
    }
    if (isFinished(node) && !run.nodes.wasReady(node)) yield* afterwards(node);
    else this.#daemons.afterwards(afterwards(node));
    return node;
  }

  /** Undefined if it is to run. */
  #whenOf({ when }: Step, scope: Scope): Outcome | undefined {
    try {
      const text = when ? scope.fill(when, { strict: true }) : '';
      return evaluateWhen(text)
        ? undefined
        : { phase: 'Skipped', message: `when '${text.trim()}' evaluated false` };
    } catch (error) {
      return errorOutcome(error);
    }
  }

  /** A node for what did not run. */
  #pass(member: Step, place: Place, outcome: Outcome): NodeStatus {
    const { nodes } = this.#run;
    return nodes.finish(nodes.ensure(place, { type: 'Skipped', ...originOf(member) }), outcome);
  }

  #note(
    member: Step,
    node: NodeStatus | undefined,
    items?: readonly NodeStatus[],
    phase = node && this.standing(node),
  ): Ending {
    const ending = { member, node, items, phase: phase ?? 'Succeeded' };
    this.#hasFailure ||= isFailure(ending.phase);
    this.#endings.set(member.name, ending);
    return ending;
  }
}

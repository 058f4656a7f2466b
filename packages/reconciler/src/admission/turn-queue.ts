import { Usage } from './usage.ts';

/** A turn usually leads to a request, which costs this many milliseconds later on, here and in the API server. */
const minCost = 1;
const maxPause = 1000;

/** One workflow's place in the queue. */
export interface TurnTaker {
  readonly namespace: string;
  readonly usage: Usage;
}

/** For `after` milliseconds from a lighter lane's last turn, a lane pauses for `times` the cost of each of its own. */
type Restraint = { readonly after: number; readonly times: number };

interface Lane extends Restraint {
  /** When each joined, in the order in which they are served, one turn each. */
  readonly takers: Map<TurnTaker, number>;
  lastTurnAt: number;
  pausedUntil: number;
}

const emptyLane = (restraint: Restraint): Lane => ({
  ...restraint,
  takers: new Map(),
  lastTurnAt: -Infinity,
  pausedUntil: -Infinity,
});

/**
 * Shares the processor among workflows. A turn is all that runs before the event loop does anything else, and is charged
 * to its workflow and its namespace. Light workflows go first, then the light ones of a heavy namespace, and then heavy
 * ones. A heavier lane is never starved, and is not held back while it is alone.
 */
export class TurnQueue {
  readonly #lanes = {
    light: emptyLane({ after: 0, times: 0 }),
    inHeavyNamespace: emptyLane({ after: 30, times: 3 }),
    // What a heavy workflow sets going, in the garbage collector and the API server, outlasts its turns.
    heavy: emptyLane({ after: 500, times: 9 }),
  };
  readonly #waiting = new Map<TurnTaker, (() => void)[]>();
  /** Least recently charged first. */
  readonly #namespaces = new Map<string, Usage>();
  #isServing = false;
  #timer: NodeJS.Timeout | undefined;

  take(taker: TurnTaker): Promise<void> {
    return new Promise((resolve) => {
      const waiting = this.#waiting.get(taker);
      if (waiting !== undefined) return void waiting.push(resolve);
      this.#waiting.set(taker, [resolve]);
      this.#join(taker);
      this.#serve();
    });
  }

  #join(taker: TurnTaker): void {
    const { light, inHeavyNamespace, heavy } = this.#lanes;
    const now = performance.now();
    const unlessHeavy = this.#namespaces.get(taker.namespace)?.isHeavy(now) ? inHeavyNamespace : light;
    (taker.usage.isHeavy(now) ? heavy : unlessHeavy).takers.set(taker, now);
  }

  /** Node runs all promise callbacks between two immediates, so the second one sees what the turn has cost. */
  #serve(): void {
    if (this.#isServing || this.#waiting.size === 0) return;
    this.#isServing = true;
    clearTimeout(this.#timer);
    let endTurn: (() => void) | undefined;
    setImmediate(() => (endTurn = this.#beginTurn()));
    setImmediate(() => {
      endTurn?.();
      this.#isServing = false;
      const next = this.#next();
      if (next === undefined) return;
      const delay = next.at - performance.now();
      if (delay > 0) this.#timer = setTimeout(() => this.#serve(), delay);
      else this.#serve();
    });
  }

  /** The lane that may have a turn soonest. Of those that may have one now, the heaviest, since it has paused. */
  #next(): { readonly lane: Lane; readonly at: number } | undefined {
    const now = performance.now();
    let next: { lane: Lane; at: number } | undefined;
    let lighterAt = -Infinity;
    for (const lane of Object.values(this.#lanes)) {
      const at = Math.max(Math.min(lane.pausedUntil, lighterAt + lane.after), now);
      if (lane.takers.size > 0 && at <= (next?.at ?? Infinity)) next = { lane, at };
      lighterAt = Math.max(lighterAt, lane.takers.size > 0 ? now : lane.lastTurnAt);
    }
    return next;
  }

  /** Returns a function that ends the turn, or undefined if none is due. */
  #beginTurn(): (() => void) | undefined {
    const next = this.#next();
    const startedAt = performance.now();
    const [[taker, joinedAt = startedAt] = []] = next?.lane.takers ?? [];
    if (next === undefined || taker === undefined || next.at > startedAt) return undefined;
    const { lane } = next;
    lane.takers.delete(taker);
    this.#waiting.get(taker)?.shift()?.();
    return () => {
      const now = performance.now();
      const cost = Math.max(now - startedAt, minCost);
      taker.usage.charge(cost, now, startedAt - joinedAt);
      this.#chargeNamespace(taker.namespace, cost, now);
      lane.lastTurnAt = now;
      lane.pausedUntil = now + Math.min(cost * lane.times, maxPause);
      if (this.#waiting.get(taker)?.length) this.#join(taker);
      else this.#waiting.delete(taker);
    };
  }

  #chargeNamespace(namespace: string, cost: number, now: number): void {
    const shared = this.#namespaces.get(namespace) ?? new Usage();
    shared.charge(cost, now);
    this.#namespaces.delete(namespace);
    this.#namespaces.set(namespace, shared);
    for (const [name, earlier] of this.#namespaces) {
      if (earlier.debt(now) > 0) break;
      this.#namespaces.delete(name);
    }
  }
}

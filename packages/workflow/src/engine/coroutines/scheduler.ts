import TinyQueue from 'tinyqueue';

/** A coroutine. To pause, it yields a callback, and the scheduler passes that callback the function that resumes it. */
export type Routine<T> = Generator<(wake: () => void) => void, T, void>;

/** A first-in, first-out queue whose `shift` takes constant time. */
export class Queue<T> {
  #items: (T | undefined)[] = [];
  #head = 0;

  push(item: T): void {
    this.#items.push(item);
  }

  unshift(item: T): void {
    if (this.#head > 0) this.#items[--this.#head] = item;
    else this.#items.unshift(item);
  }

  shift(): T | undefined {
    const item = this.#items[this.#head];
    if (item === undefined) [this.#items, this.#head] = [[], 0];
    else this.#items[this.#head++] = undefined;
    return item;
  }
}

/** Messages for one routine. */
export class Inbox<T extends object> {
  readonly #messages = new Queue<T>();
  #wake: (() => void) | undefined;

  put(message: T): void {
    this.#messages.push(message);
    this.#wake?.();
    this.#wake = undefined;
  }

  *take(): Routine<T> {
    for (;;) {
      const message = this.#messages.shift();
      if (message !== undefined) return message;
      yield (wake) => (this.#wake = wake);
    }
  }
}

/** Lets one routine wait for something that happens once. */
export class Latch {
  #isOpen = false;
  #wake: (() => void) | undefined;

  open(): void {
    if (!this.#isOpen) this.#wake?.();
    this.#isOpen = true;
  }

  *wait(): Routine<void> {
    if (!this.#isOpen) yield (wake) => (this.#wake = wake);
  }
}

interface Alarm {
  readonly at: number;
  readonly order: number;
  ring: (() => void) | undefined;
}

/** Runs routines in a fixed order, on a clock that only `run` moves. The same inputs give the same run. */
export class Scheduler {
  readonly #ready = new Queue<() => void>();
  readonly #deferred = new Queue<() => void>();
  readonly #alarms = new TinyQueue<Alarm>([], (a, b) => a.at - b.at || a.order - b.order);
  readonly #idleListeners = new Set<() => void>();
  #alarmsSet = 0;
  #now: number;

  constructor(now: number) {
    this.#now = now;
  }

  get now(): number {
    return this.#now;
  }

  /** When `run` should next be called if nothing else happens. */
  get nextAlarm(): number | undefined {
    while (this.#alarms.length > 0 && this.#alarms.peek()?.ring === undefined) this.#alarms.pop();
    return this.#alarms.peek()?.at;
  }

  spawn<T>(routine: Routine<T>, done: (result: T) => void): void {
    this.#ready.push(this.#jobOf(routine, done));
  }

  /** Runs a routine for each item, side by side, and returns the results in order. A routine is made only as it starts. */
  *all<Item, T>(items: readonly Item[], routineOf: (item: Item) => Routine<T>): Routine<T[]> {
    const [entries, results, ended] = [items.entries(), Array<T>(items.length), new Latch()];
    let open = items.length;
    const startNext = (): void => {
      const { done, value } = entries.next();
      if (done) return;
      const [index, item] = value;
      if (index + 1 < items.length) this.#ready.unshift(startNext);
      this.#jobOf(routineOf(item), (result) => {
        results[index] = result;
        if (--open === 0) ended.open();
      })();
    };
    if (open === 0) return results;
    this.#ready.push(startNext);
    yield* ended.wait();
    return results;
  }

  /** The job that takes a routine as far as its next pause. */
  #jobOf<T>(routine: Routine<T>, done: (result: T) => void): () => void {
    const wake = (): void => this.#ready.push(resume);
    const resume = (): void => {
      const step = routine.next();
      if (step.done) done(step.value);
      else step.value(wake);
    };
    return resume;
  }

  /** Lets every other routine get as far as it can first. */
  *afterOthers(): Routine<void> {
    yield (wake) => this.#deferred.push(wake);
  }

  /** Calls `listener` whenever every routine has got as far as it can. Returns a function that removes it. */
  whenIdle(listener: () => void): () => void {
    this.#idleListeners.add(listener);
    return () => this.#idleListeners.delete(listener);
  }

  /** Calls `ring` at once if the time has passed. Returns a function that clears the alarm. */
  setAlarm(at: number, ring: () => void): () => void {
    const alarm: Alarm = { at, order: this.#alarmsSet++, ring };
    if (at <= this.#now) ring();
    else if (at < Infinity) this.#alarms.push(alarm);
    return () => (alarm.ring = undefined);
  }

  /** Moves the clock, never backwards, and resumes routines while `mayResume` allows. Returns whether all are waiting. */
  run(now: number, mayResume: () => boolean): boolean {
    this.#now = Math.max(this.#now, now);
    while ((this.nextAlarm ?? Infinity) <= this.#now) this.#alarms.pop()?.ring?.();
    while (mayResume()) {
      const job = this.#ready.shift() ?? this.#deferred.shift() ?? this.#notifyIdle();
      if (job === undefined) return true;
      job();
    }
    return false;
  }

  #notifyIdle(): (() => void) | undefined {
    for (const listener of this.#idleListeners) listener();
    return this.#ready.shift();
  }
}

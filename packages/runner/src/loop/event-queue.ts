import type { WorkflowEvent } from '@belay/workflow';
import type { Clock } from './runtime.ts';

/** The events that a run's engine has not seen yet, and the timers that add more. */
export class EventQueue {
  readonly #clock: Clock;
  #events: WorkflowEvent[] = [{ type: 'tick' }];
  #isDue = true;
  #wake = (): void => {};
  #delay: NodeJS.Timeout | undefined;
  #alarm: { readonly at: number; readonly clear: () => void } | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get isDue(): boolean {
    return this.#isDue;
  }

  get isEmpty(): boolean {
    return this.#events.length === 0;
  }

  /** With a `delay`, the event may wait that many milliseconds for others to join it. */
  push(event: WorkflowEvent, delay = 0): void {
    this.#events.push(event);
    if (delay > 0) {
      this.#delay ??= setTimeout(() => this.push({ type: 'tick' }), delay).unref();
      return;
    }
    this.#isDue = true;
    this.#wake();
  }

  /** A new engine has to start its steps again before it can take their events. */
  tickFirst(): void {
    this.#events.unshift({ type: 'tick' });
    this.#isDue = true;
  }

  /** Replaces the time of the next `tick`. */
  tickAt(at: number | undefined): void {
    if (at === this.#alarm?.at) return;
    this.#alarm?.clear();
    const ring = (): void => {
      this.#alarm = undefined;
      this.push({ type: 'tick' });
    };
    this.#alarm = at === undefined ? undefined : { at, clear: this.#clock.setAlarm(at, ring) };
  }

  untilDue(): Promise<void> {
    return new Promise((resolve) => (this.#wake = resolve));
  }

  take(): WorkflowEvent[] {
    clearTimeout(this.#delay);
    [this.#isDue, this.#delay] = [false, undefined];
    return this.#events.splice(0);
  }
}

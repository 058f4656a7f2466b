import type { Admission } from '@belay/runner';
import type { Meters } from '../reporting/telemetry.ts';
import type { CrashRecorder } from './crash-suspects.ts';
import { ActivePermits } from './permits.ts';
import { TurnQueue, type TurnTaker } from './turn-queue.ts';
import { Usage } from './usage.ts';

/** An activity ends after this long, since a step may wait for hours in its action. The next turn begins another. */
const maxActivity = 20_000;

/** What the workflows of one leader take turns at. */
export class SharedCapacity {
  /** 64 are enough to keep an API server busy. */
  readonly permits = new ActivePermits(64, 2000);
  readonly suspectPermits = new ActivePermits(1, 2 * maxActivity);
  readonly turns = new TurnQueue();
  readonly crashes: CrashRecorder;
  readonly meters: Meters;
  readonly signal: AbortSignal;

  constructor({ crashes, meters }: Pick<SharedCapacity, 'crashes' | 'meters'>, signal: AbortSignal) {
    this.crashes = crashes;
    this.meters = meters;
    this.signal = signal;
  }
}

type Activity = { readonly uid: string; readonly end: () => void };

/** One workflow's share of the controller. It is active from its first turn until it is released. */
export class FairShare implements Admission, TurnTaker {
  readonly namespace: string;
  readonly usage = new Usage();
  /** Of the Workflow that is being run. */
  uid: string | undefined;
  /** Whether it is waiting for a permit. */
  isQueued = false;
  readonly #capacity: SharedCapacity;
  #releasePermit: (() => void) | undefined;
  #activity: Promise<Activity> | undefined;

  constructor(capacity: SharedCapacity, namespace: string) {
    this.#capacity = capacity;
    this.namespace = namespace;
  }

  async acquire(): Promise<void> {
    this.release();
    const { permits, meters, signal } = this.#capacity;
    const since = performance.now();
    this.isQueued = true;
    this.#releasePermit = await permits.acquire(this.namespace, signal);
    this.isQueued = false;
    meters.workflowAdmitted(this.namespace, (performance.now() - since) / 1000);
  }

  async turn(): Promise<void> {
    const { crashes, turns } = this.#capacity;
    const activity = (this.#activity ??= this.#activate(this.uid ?? ''));
    const { uid } = await activity;
    const isHeavy = this.usage.isHeavy(performance.now());
    if (activity === this.#activity) crashes.setActivity(uid, isHeavy ? 'heavy' : 'light');
    await turns.take(this);
  }

  release(): void {
    this.#releasePermit?.();
    this.#activity?.then(({ end }) => end()).catch(() => {});
    this.#releasePermit = this.#activity = undefined;
  }

  async #activate(uid: string): Promise<Activity> {
    const { crashes, suspectPermits, signal } = this.#capacity;
    const isSuspect = crashes.blame.suspects.has(uid);
    // A suspect that waits for the others must not keep a workflow that is not one from starting.
    if (isSuspect) this.#releasePermit?.();
    const release = isSuspect ? await suspectPermits.acquire(this.namespace, signal) : undefined;
    const timer = setTimeout(() => this.release(), maxActivity).unref();
    const end = (): void => {
      clearTimeout(timer);
      crashes.setActivity(uid, 'none');
      release?.();
    };
    return { uid, end };
  }
}

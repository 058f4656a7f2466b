import { asLease, BelayError, Semaphore, sleep, type LeaseObject } from '@belay/core';
import type { WriteOptions } from '../client.ts';
import { hasStatus } from '../http/api-error.ts';
import type { CallOptions } from '../http/connection.ts';
import { describeTarget, type Target } from '../objects.ts';
import { acquire, type LeaseOptions } from './acquire.ts';
import { claimIn, heldBy, renewInterval, withDuration } from './record.ts';

/** Well within the Lease's duration, since a reply may take three seconds. */
const doubtAfter = 6000;

/** A Lease that is renewed until it is released. A holder can leave a claim in it for the next one to read. */
export class Lease {
  readonly #options: LeaseOptions;
  readonly #target: Target;
  readonly #lost = new AbortController();
  readonly #released = new AbortController();
  readonly #doubtTimer = setTimeout(() => this.#setInDoubt(true), doubtAfter).unref();
  readonly #doubtListeners = new Set<(inDoubt: boolean) => void>();
  readonly #oneWriter = new Semaphore(1);
  #fence: NodeJS.Timeout | undefined;
  #inDoubt = false;
  #object: LeaseObject;
  #claim: string | undefined;

  /** Waits until the Lease is free, or its holder has stopped renewing it. */
  static async take(options: LeaseOptions): Promise<Lease> {
    const { client, namespace, name, calls } = options;
    const resource = await client.discovery.resolveKind('coordination.k8s.io/v1', 'Lease', calls);
    const target = { resource, namespace, name };
    const { lease, sentAt } = await acquire(target, options);
    return new Lease(options, target, lease, sentAt);
  }

  private constructor(options: LeaseOptions, target: Target, object: LeaseObject, sentAt: number) {
    this.#options = options;
    this.#target = target;
    this.#object = object;
    this.#claim = claimIn(object);
    this.#setFence(sentAt);
    if (!options.dryRun) this.#renewUntilReleased().catch(() => {});
  }

  /** Aborts when someone else is seen to hold the Lease. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /**
   * Calls `listener` when the Lease has gone unconfirmed for so long that someone may take it over, and again when
   * it is confirmed as ours. Returns a function that unsubscribes.
   */
  onDoubt(listener: (inDoubt: boolean) => void): () => void {
    this.#doubtListeners.add(listener);
    if (this.#inDoubt) listener(true);
    return () => void this.#doubtListeners.delete(listener);
  }

  /** Our claim, or the one that a dead holder left. */
  get claim(): string | undefined {
    return this.#claim;
  }

  /** Stores the claim, and so also proves that the Lease is still ours. */
  async setClaim(claim: string | undefined, calls: CallOptions): Promise<void> {
    this.#claim = claim;
    await this.#options.client.retrying(() => this.#renew(calls.signal), calls);
  }

  /** One quick try, since an unreleased Lease runs out by itself. A claim that still matters stays in it. */
  async release(claim: string | undefined): Promise<void> {
    const { client } = this.#options;
    this.#released.abort();
    clearTimeout(this.#fence);
    clearTimeout(this.#doubtTimer);
    await this.#oneWriter.run(async () => {});
    if (this.lost.aborted || this.#options.dryRun) return;
    const calls = { once: true, signal: AbortSignal.timeout(3000) };
    const free = heldBy('', this.#object, claim, client.serverTime());
    const vacate = (): Promise<unknown> => client.replace(this.#target, free, calls);
    const preconditions = { resourceVersion: this.#object.metadata.resourceVersion };
    const released = claim ? vacate() : client.delete(this.#target, { preconditions }, calls).catch(vacate);
    await released.catch(() => {});
  }

  #lose(reason: string): void {
    const remedy = 'See who else is at work, then run this again.';
    this.#lost.abort(new BelayError('LeaseLost', reason, { object: describeTarget(this.#target), remedy }));
  }

  /** Others count from when the server stored a renewal, which may be long before its reply arrives. */
  #setFence(sentAt: number): void {
    const { fenceAfter } = this.#options;
    if (!fenceAfter || this.#released.signal.aborted) return;
    clearTimeout(this.#fence);
    const left = Math.max(sentAt + fenceAfter - performance.now(), 0);
    this.#fence = setTimeout(() => this.#lose('it could not be renewed in time'), left).unref();
  }

  async #renewUntilReleased(): Promise<never> {
    const timeout = Math.max(3000, Math.floor((this.#options.fenceAfter ?? 0) / 3));
    for (;;) {
      await sleep(renewInterval, [this.#released.signal, this.lost]);
      const sentAt = performance.now();
      await this.#renew(AbortSignal.timeout(timeout)).then(
        () => this.#setFence(sentAt),
        () => this.#checkHolder(),
      );
    }
  }

  /** When writes fail but reads work, as behind a broken webhook, a read confirms that the Lease is still ours. */
  async #checkHolder(): Promise<void> {
    if (this.lost.aborted || this.#doubtListeners.size === 0) return;
    const calls = { once: true, signal: AbortSignal.timeout(1000) };
    const lease = await this.#options.client.get(this.#target, calls).catch(() => undefined);
    if (lease === undefined) return;
    const holder = asLease(lease).spec?.holderIdentity;
    if (holder === this.#options.holder) this.#setInDoubt(false);
    else this.#loseTo(holder);
  }

  #setInDoubt(inDoubt: boolean): void {
    if (!inDoubt && !this.#released.signal.aborted) this.#doubtTimer.refresh();
    if (inDoubt === this.#inDoubt) return;
    this.#inDoubt = inDoubt;
    for (const listener of this.#doubtListeners) listener(inDoubt);
  }

  #loseTo(other: string | undefined): void {
    this.#lose(other ? `${other} took over the Lease` : 'the Lease was taken away');
  }

  #renew(signal: AbortSignal | undefined): Promise<void> {
    return this.#oneWriter.run(() => this.#write({ once: true, signal }));
  }

  async #write(calls: WriteOptions): Promise<void> {
    const { client, holder, durationSeconds } = this.#options;
    for (let current = this.#object; ;) {
      this.lost.throwIfAborted();
      try {
        const renewed = withDuration(
          heldBy(holder, current, this.#claim, client.serverTime()),
          durationSeconds,
        );
        this.#object = asLease(await client.replace(this.#target, renewed, calls));
        return this.#setInDoubt(false);
      } catch (error) {
        if (!hasStatus(error, 409) && !(hasStatus(error, 404) && !error.pathUnknown)) throw error;
      }
      // A conflict may be our own renewal, whose reply was lost. If the Lease is gone, someone may have
      // taken it, done their work and released it.
      current = asLease(await client.find(this.#target, calls));
      if (current.spec?.holderIdentity !== holder) this.#loseTo(current.spec?.holderIdentity);
    }
  }
}

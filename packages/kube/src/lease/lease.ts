import { BelayError, numberAt, objectAt, sleep, textAt, type JsonObject } from '@belay/core';
import { hasStatus } from '../http/api-error.ts';
import type { KubeClient, WriteOptions } from '../client.ts';
import type { CallOptions } from '../http/connection.ts';
import { describeTarget, versionOf, type Target } from '../objects.ts';

const durationSeconds = 10;
const renewInterval = 1000;
/** Well within the term, since a reply may take three seconds. */
const doubtAfter = 6000;
const lookInterval = 250;
const claimAnnotation = 'belay/claim';

export interface Bid {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly name: string;
  readonly holder: string;
  readonly calls: CallOptions;
  /** Have the server check the write, and store nothing. */
  readonly rehearsal?: boolean | undefined;
  /** Milliseconds without a renewal after which it counts as lost. Without this, an outage does not lose it. */
  readonly fenceAfter?: number | undefined;
  /** Told, again and again, while someone else holds the Lease. It may throw to give up. */
  readonly onHeld: (holder: string, alive: boolean) => void;
}

/** A Lease that is renewed until it is released. A holder can leave a claim in it for the next one to read. */
export class Lease {
  readonly #bid: Bid;
  readonly #target: Target;
  readonly #lost = new AbortController();
  readonly #released = new AbortController();
  readonly #fence: NodeJS.Timeout | undefined;
  readonly #doubt = setTimeout(() => this.#setInDoubt(true), doubtAfter).unref();
  readonly #doubters = new Set<(inDoubt: boolean) => void>();
  #inDoubt = false;
  #object: JsonObject;
  #claim: string | undefined;
  #writing: Promise<unknown> = Promise.resolve();

  /** Waits until the Lease is free, or its holder has been silent for a whole term in which it could speak. */
  static async take(bid: Bid): Promise<Lease> {
    const { client, namespace, name, holder } = bid;
    const resource = await client.discovery.resolveKind('coordination.k8s.io/v1', 'Lease', bid.calls);
    const target = { resource, namespace, name };
    // Only our own pauses between answers count, so neither an outage nor a wrong clock shortens the term.
    let silence = 0;
    // But a fenced holder stops by itself, outage or not, so there all time counts, and no trouble puts off a takeover.
    let changedAt = Infinity;
    const calls: WriteOptions = {
      ...bid.calls,
      query: bid.rehearsal ? { dryRun: 'All' } : {},
      onRetry(error) {
        silence = 0;
        bid.calls.onRetry?.(error);
      },
    };
    for (let before: JsonObject | undefined, alive = false; ;) {
      const found = await client.find(target, { signal: calls.signal, onRetry: calls.onRetry });
      const other = textAt(found, 'spec', 'holderIdentity');
      const renewed = before !== undefined && versionOf(before) !== versionOf(found);
      if (renewed) silence = 0;
      if (renewed || before === undefined) changedAt = performance.now();
      if (bid.fenceAfter) silence = performance.now() - changedAt;
      const timeLeft = expiryOf(found) - client.serverTime();
      if (other && other !== holder && (silence < durationSeconds * 1000 || timeLeft > 0)) {
        alive ||= renewed || timeLeft > 2 * durationSeconds * 1000;
        bid.onHeld(other, alive);
        if (!bid.fenceAfter && silence > 2 * renewInterval) await untilWritable(bid, target, calls);
        await sleep(lookInterval, calls.signal);
        silence += lookInterval;
        before = found;
        continue;
      }
      try {
        const wanted = heldBy(bid, found ?? { metadata: { name: target.name } }, claimIn(found));
        const taken = found
          ? await client.replace(target, wanted, calls)
          : await client.create(target, wanted, calls);
        return new Lease(bid, target, taken);
      } catch (error) {
        if (!hasStatus(error, 409) && !(found && hasStatus(error, 404))) throw error;
      }
    }
  }

  private constructor(bid: Bid, target: Target, object: JsonObject) {
    this.#bid = bid;
    this.#target = target;
    this.#object = object;
    this.#claim = claimIn(object);
    if (bid.fenceAfter)
      this.#fence = setTimeout(() => this.#lose('it could not be renewed in time'), bid.fenceAfter).unref();
    if (!bid.rehearsal) this.#keep().catch(() => {});
  }

  /** Aborts when someone else is seen to hold the Lease. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /**
   * Tells when the Lease has been out of reach for so long that someone may take it over, and when it is seen to be
   * ours again. Gives the way to stop listening.
   */
  onDoubt(listener: (inDoubt: boolean) => void): () => void {
    this.#doubters.add(listener);
    if (this.#inDoubt) listener(true);
    return () => void this.#doubters.delete(listener);
  }

  /** Ours, or the one that a dead holder left. */
  get claim(): string | undefined {
    return this.#claim;
  }

  /** Stores the claim, and so also proves that the Lease is still ours. */
  async stake(claim: string | undefined, calls: CallOptions): Promise<void> {
    this.#claim = claim;
    await this.#bid.client.retrying(() => this.#renew(calls.signal), calls);
  }

  /** One quick try, since an unreleased Lease runs out by itself. A claim that still matters stays in it. */
  async release(claim: string | undefined): Promise<void> {
    const { client } = this.#bid;
    this.#released.abort();
    clearTimeout(this.#fence);
    clearTimeout(this.#doubt);
    await this.#writing;
    if (this.lost.aborted || this.#bid.rehearsal) return;
    const calls = { once: true, signal: AbortSignal.timeout(3000) };
    const free = heldBy({ ...this.#bid, holder: '' }, this.#object, claim);
    const vacate = (): Promise<unknown> => client.replace(this.#target, free, calls);
    const preconditions = { resourceVersion: versionOf(this.#object) };
    await (claim ? vacate() : client.delete(this.#target, { preconditions }, calls).catch(vacate)).catch(
      () => {},
    );
  }

  #lose(reason: string): void {
    const remedy = 'See who else is at work, then run this again.';
    this.#lost.abort(new BelayError('LeaseLost', reason, { object: describeTarget(this.#target), remedy }));
  }

  async #keep(): Promise<never> {
    for (;;) {
      await sleep(renewInterval, [this.#released.signal, this.lost]);
      await this.#renew(AbortSignal.timeout(3000)).then(
        () => this.#fence?.refresh(),
        () => this.#look(),
      );
    }
  }

  /** Where writes fail and reads work, as behind a broken webhook, no one else can take it unseen. */
  async #look(): Promise<void> {
    if (this.lost.aborted || this.#doubters.size === 0) return;
    const calls = { once: true, signal: AbortSignal.timeout(1000) };
    const lease = await this.#bid.client.get(this.#target, calls).catch(() => undefined);
    if (lease === undefined) return;
    const holder = textAt(lease, 'spec', 'holderIdentity');
    if (holder === this.#bid.holder) this.#setInDoubt(false);
    else this.#loseTo(holder);
  }

  #setInDoubt(inDoubt: boolean): void {
    if (!inDoubt && !this.#released.signal.aborted) this.#doubt.refresh();
    if (inDoubt === this.#inDoubt) return;
    this.#inDoubt = inDoubt;
    for (const listener of this.#doubters) listener(inDoubt);
  }

  #loseTo(other: string | undefined): void {
    this.#lose(other ? `${other} took over the Lease` : 'the Lease was taken away');
  }

  #renew(signal: AbortSignal | undefined): Promise<void> {
    const renewal = this.#writing.then(() => this.#write({ once: true, signal }));
    this.#writing = renewal.catch(() => {});
    return renewal;
  }

  async #write(calls: WriteOptions): Promise<void> {
    const { client, holder } = this.#bid;
    for (let current = this.#object; ;) {
      this.lost.throwIfAborted();
      try {
        this.#object = await client.replace(this.#target, heldBy(this.#bid, current, this.#claim), calls);
        return this.#setInDoubt(false);
      } catch (error) {
        if (!hasStatus(error, 409) && !(hasStatus(error, 404) && !error.pathUnknown)) throw error;
      }
      // A conflict may be our own renewal, whose reply was lost. If the Lease is gone, someone may have
      // taken it, done their work and released it.
      current = (await client.find(this.#target, calls)) ?? {};
      const other = textAt(current, 'spec', 'holderIdentity');
      if (other === holder) continue;
      this.#loseTo(other);
    }
  }
}

/**
 * Reads may work while writes do not, and then a live holder is silent too. Creating the Lease that is already
 * there goes all the way to the store, and changes nothing.
 */
async function untilWritable(bid: Bid, target: Target, calls: WriteOptions): Promise<void> {
  const free = heldBy({ ...bid, holder: '' }, { metadata: { name: target.name } }, undefined);
  await bid.client.create(target, free, calls).catch((error: unknown) => {
    if (!hasStatus(error, 403, 409)) throw error;
  });
}

function heldBy({ client, holder }: Bid, lease: JsonObject, claim: string | undefined): JsonObject {
  const now = new Date(client.serverTime()).toISOString().replace('Z', '000Z');
  const renewing = textAt(lease, 'spec', 'holderIdentity') === holder;
  const annotations = {
    ...objectAt(lease, 'metadata', 'annotations'),
    [claimAnnotation]: claim,
  };
  return {
    ...lease,
    metadata: { ...objectAt(lease, 'metadata'), annotations },
    spec: {
      holderIdentity: holder,
      leaseDurationSeconds: durationSeconds,
      acquireTime: renewing ? textAt(lease, 'spec', 'acquireTime') : now,
      renewTime: now,
    },
  };
}

function claimIn(lease: JsonObject | undefined): string | undefined {
  return textAt(lease, 'metadata', 'annotations', claimAnnotation);
}

function expiryOf(lease: JsonObject | undefined): number {
  const renewedAt = Date.parse(textAt(lease, 'spec', 'renewTime') ?? '') || 0;
  return renewedAt + (numberAt(lease, 'spec', 'leaseDurationSeconds') ?? 0) * 1000;
}

import { sleep, type BelayError, type KubeObject } from '@belay/core';
import { hasStatus } from '../http/api-error.ts';
import type { Connection } from '../http/connection.ts';
import { pages } from '../listing.ts';
import { compareVersions, type Collection } from '../objects.ts';
import { watch } from './watch.ts';

export type WatchNotice =
  | { readonly type: 'changed'; readonly object: KubeObject }
  /** The object was deleted, or events may have been missed, so the follower must GET it. */
  | { readonly type: 'reread' }
  | { readonly type: 'retrying'; readonly error: BelayError }
  /** The watch is connected again, and missed nothing. */
  | { readonly type: 'recovered' };

export interface Follower {
  /** The last state that it has seen. */
  readonly latest: KubeObject | undefined;
  notify(notice: WatchNotice): void;
}

export interface WatchTiming {
  /** How long one watch connection lasts, and so how soon a dead one and lost rights are noticed. */
  readonly watchSeconds: number;
  /** Milliseconds between reads where watching is forbidden. */
  readonly pollInterval: number;
  /** Milliseconds that a watch outlives its last follower, for the next step to reuse. */
  readonly linger: number;
}

/** Up to this many followers, reading each object costs less than listing all. */
const fewFollowers = 20;
/** Polls between tries to watch, once the server has refused it. */
const pollsWhenRefused = 60;

/** One watch of a collection for all who follow an object in it. It keeps no objects itself. */
export class SharedWatch {
  readonly #connection: Connection;
  readonly #collection: Collection;
  readonly #timing: WatchTiming;
  readonly #followers = new Map<string, Set<Follower>>();
  readonly #stop = new AbortController();
  /** Every event up to this resourceVersion has been dispatched. Undefined while relisting. */
  #position: string | undefined;
  #running = false;
  #retrying = false;
  #lingering: NodeJS.Timeout | undefined;

  constructor(connection: Connection, collection: Collection, timing: WatchTiming) {
    this.#connection = connection;
    this.#collection = collection;
    this.#timing = timing;
  }

  get stopped(): AbortSignal {
    return this.#stop.signal;
  }

  /** Follows `name` from the version that the follower has seen. */
  join(name: string, follower: Follower): void {
    const seen = follower.latest?.metadata.resourceVersion || undefined;
    clearTimeout(this.#lingering);
    const followers = this.#followers.get(name) ?? new Set();
    this.#followers.set(name, followers.add(follower));
    if (!this.#running) {
      this.#running = true;
      this.#position = seen;
      void this.#run();
    } else if (this.#position !== undefined && (compareVersions(this.#position, seen) ?? 1) > 0) {
      follower.notify({ type: 'reread' });
    }
  }

  leave(name: string, follower: Follower): void {
    const followers = this.#followers.get(name);
    followers?.delete(follower);
    if (followers?.size === 0) this.#followers.delete(name);
    if (this.#followers.size === 0)
      this.#lingering = setTimeout(() => this.stop(), this.#timing.linger).unref();
  }

  stop(): void {
    clearTimeout(this.#lingering);
    this.#stop.abort();
    // Wake the remaining followers, since no more events will come.
    this.#notifyAll({ type: 'reread' });
  }

  /** Never rejects: a follower that an error affects gets the same error from its own GET. */
  async #run(): Promise<void> {
    for (let lastFailure = -Infinity; !this.stopped.aborted; lastFailure = Date.now()) {
      try {
        await this.#dispatchEvents(this.#position ?? (await this.#relist()));
      } catch (error) {
        this.#position = undefined;
        const expiredOnce = hasStatus(error, 410) && Date.now() - lastFailure > this.#timing.pollInterval;
        if (!expiredOnce) await this.#poll(hasStatus(error, 403, 405) ? pollsWhenRefused : 1);
      }
    }
  }

  async #dispatchEvents(version: string): Promise<void> {
    const options = {
      ...this.#callOptions(),
      version,
      seconds: this.#timing.watchSeconds,
      onOpen: () => this.#noteRecovery(),
    };
    for await (const { type, object } of watch(this.#connection, this.#collection, options)) {
      this.#position = object.metadata.resourceVersion || undefined;
      if (type === 'BOOKMARK') continue;
      for (const follower of this.#followersOf(object)) {
        follower.notify(type === 'DELETED' ? { type: 'reread' } : { type: 'changed', object });
      }
    }
  }

  async #relist(): Promise<string> {
    const few = this.#followers.size <= fewFollowers;
    const notified = new Set<Follower>();
    let version: string | undefined;
    for await (const page of pages(this.#connection, this.#collection, {
      ...this.#callOptions(),
      pageSize: few ? 1 : undefined,
    })) {
      version = page.version;
      for (const object of page.items) {
        for (const follower of this.#followersOf(object)) {
          notified.add(follower);
          follower.notify({ type: 'changed', object });
        }
      }
      if (few) break;
    }
    if (version === undefined) throw new Error('a list without a version cannot be watched');
    this.#position = version;
    this.#notifyAll({ type: 'reread' }, notified);
    return version;
  }

  async #poll(times: number): Promise<void> {
    for (let done = 0; done < times && !this.stopped.aborted; done++) {
      this.#notifyAll({ type: 'reread' });
      await sleep(this.#timing.pollInterval, this.stopped).catch(() => {});
    }
  }

  #callOptions(): { signal: AbortSignal; onRetry: (error: BelayError) => void } {
    return {
      signal: this.stopped,
      onRetry: (error) => {
        if (!this.#retrying) this.#notifyAll({ type: 'retrying', error });
        this.#retrying = true;
      },
    };
  }

  #noteRecovery(): void {
    if (this.#retrying) this.#notifyAll({ type: 'recovered' });
    this.#retrying = false;
  }

  #followersOf(object: KubeObject): Iterable<Follower> {
    return this.#followers.get(object.metadata.name ?? '') ?? [];
  }

  #notifyAll(notice: WatchNotice, except?: ReadonlySet<Follower>): void {
    for (const followers of this.#followers.values()) {
      for (const follower of followers) if (!except?.has(follower)) follower.notify(notice);
    }
  }
}

import type { Duplex } from 'node:stream';
import { Discovery, pathOf } from '@belay/api-paths';
import { sleep, type BelayError, type Json, type JsonObject, type KubeObject } from '@belay/core';
import type { Access } from './auth/access.ts';
import { ApiError, hasStatus } from './http/api-error.ts';
import { Connection, type ApiRequest, type CallOptions, type ConnectionOptions } from './http/connection.ts';
import { follow, type FollowOptions, type FollowSources } from './watch/follow.ts';
import { pages, type ListOptions, type Page } from './listing.ts';
import { acceptMetadata, describeTarget, expectObject, type Collection, type Target } from './objects.ts';
import { readLog, type LogOptions } from './pods/log.ts';
import { QuotaQueue } from './quota-queue.ts';
import { SharedWatch, type WatchTiming } from './watch/shared-watch.ts';
import { watch, type Tracked, type WatchEvent, type WatchOptions } from './watch/watch.ts';

export interface ClientOptions extends Partial<WatchTiming>, ConnectionOptions {
  /** Called for retries of discovery. Callers share those requests, so their own `onRetry` is not called. */
  readonly onRetry?: ((error: BelayError) => void) | undefined;
}

export interface WriteOptions extends CallOptions {
  /** Ask for only the `metadata` of the reply. */
  readonly metadataOnly?: boolean | undefined;
  readonly query?: ApiRequest['query'];
  /** Try once, for a write that is not safe to repeat blindly. Wrap it in `retrying`. */
  readonly once?: boolean | undefined;
}

const patchTypes = {
  json: 'application/json-patch+json',
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  apply: 'application/apply-patch+yaml',
} as const;

export type PatchType = keyof typeof patchTypes;

/** One identity's view of one cluster. Objects are plain JSON, and pass through unchanged. */
export class KubeClient {
  /** For objects that name none. */
  readonly namespace: string;
  readonly discovery: Discovery;
  readonly quotas: QuotaQueue = new QuotaQueue(this);
  readonly #connection: Connection;
  readonly #timing: WatchTiming;
  readonly #watches = new Map<string, SharedWatch>();
  readonly #followSources: FollowSources = {
    watchOf: (target) => this.#sharedWatch(target),
    read: (target, options) => this.find(target, { ...options, retryForever: true }),
  };

  constructor(access: Access, options: ClientOptions = {}) {
    const { onRetry, rateLimit, outages, knownReachable, onFailure, ...timing } = options;
    this.namespace = access.namespace;
    this.#connection = new Connection(access, { rateLimit, outages, knownReachable, onFailure });
    this.#timing = { watchSeconds: 30, pollInterval: 1000, linger: 2000, ...timing };
    this.discovery = new Discovery((path, accept) =>
      this.retrying(() => this.#discover(path, accept), { onRetry }),
    );
  }

  /** Any request, under the retry policy. */
  request(request: ApiRequest & Pick<WriteOptions, 'once'>): Promise<Json> {
    const send = (): Promise<Json> => this.#connection.send(request);
    return request.once ? send() : this.retrying(send, request);
  }

  /** Repeats `operation` under the retry policy. */
  retrying<T>(operation: () => Promise<T>, options: CallOptions = {}): Promise<T> {
    return this.#connection.retrying(operation, options);
  }

  /** Now, by the server's clock, which is the one that stamps objects. */
  serverTime(): number {
    return this.#connection.serverTime();
  }

  /** The object; a missing one is an ApiError. */
  get(target: Target, options: CallOptions = {}): Promise<KubeObject> {
    return this.#call(target, options);
  }

  /** The object, or undefined when there is none. */
  find(target: Target, options: CallOptions = {}): Promise<KubeObject | undefined> {
    return this.#unlessMissing(target, options, () => this.get(target, options));
  }

  async list(collection: Collection, options: ListOptions = {}): Promise<Page> {
    const list: KubeObject[][] = [];
    let version: string | undefined;
    try {
      for await (const page of pages(this.#connection, collection, options)) {
        list.push(page.items);
        version = page.version;
      }
    } catch (error) {
      if (hasStatus(error, 410) && list.length > 0) return this.list(collection, options);
      throw this.#invalidateIfPathUnknown(error);
    }
    return { items: list.flat(), version };
  }

  /** One consistent list, for a caller that does not keep all of it. Throws 410 if that takes minutes. */
  pages(collection: Collection, options: ListOptions = {}): AsyncGenerator<Page> {
    return pages(this.#connection, collection, options);
  }

  /** Every event after a version. Throws 410 once the server no longer has them. */
  watch(collection: Collection, options: Omit<WatchOptions, 'seconds'>): AsyncGenerator<WatchEvent, never> {
    return watch(this.#connection, collection, { ...options, seconds: this.#timing.watchSeconds });
  }

  /**
   * A retry after a lost reply fails with AlreadyExists. Annotate the object with an idempotency key to recognise
   * it.
   */
  create(collection: Collection | Target, body: JsonObject, options: WriteOptions = {}): Promise<KubeObject> {
    const path = pathOf(collection.resource, { namespace: collection.namespace });
    return this.#call(collection, { ...options, method: 'POST', body, path });
  }

  replace(target: Target, body: JsonObject, options: WriteOptions = {}): Promise<KubeObject> {
    return this.#call(target, { ...options, method: 'PUT', body });
  }

  patch(target: Target, type: PatchType, body: Json, options: WriteOptions = {}): Promise<KubeObject> {
    return this.#call(target, { ...options, method: 'PATCH', body, contentType: patchTypes[type] });
  }

  /** The server's reply (the object or a Status), or undefined when there was nothing to delete. */
  delete(
    target: Target,
    deleteOptions: JsonObject = {},
    options: WriteOptions = {},
  ): Promise<KubeObject | undefined> {
    const request = { ...options, method: 'DELETE', body: deleteOptions } as const;
    return this.#unlessMissing(target, options, () => this.#call(target, request));
  }

  /**
   * The states of an object after `from`; undefined when a read has found it gone. A state may come twice.
   * Followers of a resource in a namespace share one watch, and poll only where watching is forbidden.
   */
  follow(target: Target, options: FollowOptions): AsyncGenerator<KubeObject | undefined, never> {
    return follow(this.#followSources, target, options);
  }

  /** The objects that match, as soon as there is one. */
  async awaitMatch(collection: Collection, options: ListOptions = {}): Promise<KubeObject[]> {
    for (;;) {
      const { items, version = '0' } = await this.list(collection, { ...options, retryForever: true });
      if (items.length > 0) return items;
      try {
        const events = this.watch(collection, { ...options, version });
        for await (const { type } of events) if (type !== 'BOOKMARK') break;
      } catch {
        // An error that matters comes back from the list.
        await sleep(this.#timing.pollInterval, options.signal);
      }
    }
  }

  /** What matches now, then every change to it, until the signal aborts or the server refuses. */
  async *track(collection: Collection, options: ListOptions): AsyncGenerator<Tracked, never> {
    const calls = { ...options, retryForever: true };
    for (;;) {
      const { items, version = '0' } = await this.list(collection, calls);
      yield { type: 'listed', objects: items };
      try {
        for await (const { type, object } of this.watch(collection, { ...calls, version }))
          if (type !== 'BOOKMARK') yield { type: type === 'DELETED' ? 'gone' : 'changed', object };
      } catch (error) {
        if (!hasStatus(error, 410, 429, 500, 504)) throw error;
        await sleep(100, options.signal);
      }
    }
  }

  /** A container's log, piece by piece. After an outage it goes on where it was, or throws if it cannot. */
  log(pod: Target, options: LogOptions): AsyncGenerator<string> {
    return readLog(this.#connection, pod, options);
  }

  /** One try at a TCP connection to a pod's port. The caller destroys it. */
  async portForward(pod: Target, port: number, options: CallOptions = {}): Promise<Duplex> {
    const { forwardPort } = await import('./pods/port-forward.ts');
    const path = `${pathOf(pod.resource, pod)}/portforward?ports=${port}`;
    return forwardPort(
      await this.#connection.webSocketRequest(path, options),
      describeTarget(pod),
      options.signal,
    );
  }

  /** Ends every watch and connection, so that the process can exit. */
  close(): void {
    this.#connection.close();
    for (const shared of this.#watches.values()) shared.stop();
  }

  async #call(about: Collection | Target, request: Partial<ApiRequest> & WriteOptions): Promise<KubeObject> {
    const path = request.path ?? pathOf(about.resource, about);
    const accept = request.metadataOnly ? acceptMetadata('PartialObjectMetadata') : undefined;
    try {
      const reply = await this.request({ ...request, path, accept, object: describeTarget(about) });
      return expectObject(reply, about);
    } catch (error) {
      throw this.#invalidateIfPathUnknown(error);
    }
  }

  /** A 404 that names no object may come from a gateway or a retired version, while the object lives on. */
  async #unlessMissing(
    { resource }: Target,
    { signal }: CallOptions,
    call: () => Promise<KubeObject>,
  ): Promise<KubeObject | undefined> {
    for (let checked = false; ; checked = true) {
      try {
        return await call();
      } catch (error) {
        if (!hasStatus(error, 404)) throw error;
        if (checked || !error.pathUnknown) return undefined;
        await this.discovery.checkNotMoved(resource, { signal });
      }
    }
  }

  #invalidateIfPathUnknown(error: unknown): unknown {
    if (error instanceof ApiError && error.pathUnknown) this.discovery.invalidate();
    return error;
  }

  /** An error from one API group is returned, not retried: a retry here would hold up all the other groups. */
  async #discover(path: string, accept: string): Promise<{ status: number; body: Json }> {
    try {
      return { status: 200, body: await this.#connection.send({ path, accept }) };
    } catch (error) {
      const ofOneGroup = /^\/apis?\//.test(path);
      if (ofOneGroup && hasStatus(error, 404, 500, 502, 503, 504) && error.retryAfter === undefined) {
        // If this fails too, the whole server is failing, and the retry policy takes over.
        if (error.status !== 404) await this.#connection.send({ path: '/api' });
        return { status: error.status, body: null };
      }
      throw error;
    }
  }

  #sharedWatch({ resource, namespace }: Collection): SharedWatch {
    const key = pathOf(resource, { namespace });
    const running = this.#watches.get(key);
    if (running !== undefined) return running;
    const shared = new SharedWatch(this.#connection, { resource, namespace }, this.#timing);
    shared.stopped.addEventListener('abort', () => this.#watches.delete(key));
    this.#watches.set(key, shared);
    return shared;
  }
}

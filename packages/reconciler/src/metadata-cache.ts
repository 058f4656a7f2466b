import { BelayError, sleep, type KubeObject, type ObjectMeta } from '@belay/core';
import type { Collection, KubeClient, Target } from '@belay/kube';

export interface CacheEntry {
  readonly target: Target;
  readonly version: string | undefined;
  readonly labels: ObjectMeta['labels'];
  /** In milliseconds. */
  readonly createdAt: number;
  readonly isBeingDeleted: boolean;
}

interface CacheSource {
  readonly client: KubeClient;
  readonly collection: Collection;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
  readonly signal: AbortSignal;
  /** Returns how many milliseconds to wait before listing again. */
  readonly onError: (error: BelayError) => number;
}

/** The version of an object that a new list lacks. Its real last version is unknown, but newer than any seen. */
const tombstoneVersion = '9'.repeat(20);

export function keyOf({ namespace, name }: Target): string {
  return `${namespace}/${name}`;
}

/** An informer that keeps only the resource versions and labels of the objects that match a selector. */
export class MetadataCache {
  readonly entries = new Map<string, CacheEntry>();
  /** Whether the objects have been listed, and the watch has not failed since. */
  isSynced = false;
  /** Is called for a removed object too, with its last entry. */
  onChange: (key: string, entry: CacheEntry) => void = () => {};
  #onSynced = (): void => {};
  #relist = new AbortController();

  /** Lists again. Resolves once the cache is no older than this call, however far its watch had fallen behind. */
  sync(): Promise<void> {
    this.#relist.abort();
    return new Promise((resolve) => (this.#onSynced = resolve));
  }

  /** Lists and watches until the signal aborts. */
  async run({
    client,
    collection,
    labelSelector,
    fieldSelector,
    signal,
    onError,
  }: CacheSource): Promise<void> {
    const entryOf = ({ metadata }: KubeObject): CacheEntry => {
      const { namespace, name = '', resourceVersion: version, labels, deletionTimestamp } = metadata;
      return {
        target: { resource: collection.resource, namespace, name },
        version,
        labels,
        createdAt: Date.parse(metadata.creationTimestamp ?? '') || 0,
        isBeingDeleted: deletionTimestamp !== undefined,
      };
    };
    while (!signal.aborted) {
      const relist = (this.#relist = new AbortController()).signal;
      const options = {
        labelSelector,
        fieldSelector,
        metadataOnly: true,
        signal: AbortSignal.any([signal, relist]),
      };
      try {
        for await (const event of client.track(collection, options)) {
          relist.throwIfAborted();
          if (event.type === 'listed') this.#replace(event.objects.map(entryOf));
          else this.#update(entryOf(event.object), event.type === 'changed');
        }
      } catch (error) {
        if (relist.aborted) continue;
        this.isSynced = false;
        if (!signal.aborted) await sleep(onError(BelayError.from(error)), signal).catch(() => {});
      }
    }
  }

  #replace(listed: readonly CacheEntry[]): void {
    const keys = new Set(listed.map(({ target }) => keyOf(target)));
    for (const [key, entry] of this.entries)
      if (!keys.has(key)) this.#update({ ...entry, version: tombstoneVersion }, false);
    for (const entry of listed) this.#update(entry, true);
    this.isSynced = true;
    this.#onSynced();
  }

  #update(entry: CacheEntry, isPresent: boolean): void {
    const key = keyOf(entry.target);
    if (isPresent) this.entries.set(key, entry);
    else this.entries.delete(key);
    this.onChange(key, entry);
  }
}

import { sleep, type KubeObject } from '@belay/core';
import { hasStatus } from '../http/api-error.ts';
import type { Connection } from '../http/connection.ts';
import type { Page } from '../listing.ts';
import type { Collection } from '../objects.ts';
import { watch, type WatchOptions } from './watch.ts';

export type Tracked =
  /** Everything that matches. It comes first, and again whenever events were missed. */
  | { readonly type: 'listed'; readonly objects: readonly KubeObject[] }
  /** `gone` means deleted, or no longer matching the selector. */
  | { readonly type: 'changed' | 'gone'; readonly object: KubeObject };

export async function* track(
  connection: Connection,
  collection: Collection,
  options: Omit<WatchOptions, 'version'>,
  list: () => Promise<Page>,
): AsyncGenerator<Tracked, never> {
  for (;;) {
    const { items, version = '0' } = await list();
    yield { type: 'listed', objects: items };
    try {
      for await (const { type, object } of watch(connection, collection, { ...options, version })) {
        if (type !== 'BOOKMARK') yield { type: type === 'DELETED' ? 'gone' : 'changed', object };
      }
    } catch (error) {
      if (!hasStatus(error, 410, 429, 500, 504)) throw error;
      await sleep(100, options.signal);
    }
  }
}

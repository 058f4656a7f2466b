import { pathOf } from '@belay/api-paths';
import { numberAt, sleep, textAt, valueAt, type KubeObject } from '@belay/core';
import { ApiError } from '../http/api-error.ts';
import type { CallOptions, Connection } from '../http/connection.ts';
import { acceptMetadata, describeTarget, expectObject, type Collection, type Selectors } from '../objects.ts';
import { isOutage } from '../http/retry-policy.ts';

export interface WatchEvent {
  /** `ADDED`, `MODIFIED`, `DELETED`, or `BOOKMARK`, whose object holds only a version. */
  readonly type: string;
  readonly object: KubeObject;
}

export type Tracked =
  /** Everything that matches. It comes first, and again whenever events were missed. */
  | { readonly type: 'listed'; readonly objects: readonly KubeObject[] }
  /** `gone` means deleted, or no longer matching the selector. */
  | { readonly type: 'changed' | 'gone'; readonly object: KubeObject };

export interface WatchOptions extends CallOptions, Selectors {
  /** Always given: on an old etcd, a watch without one times out. */
  readonly version: string;
  /** Seconds that the server keeps one connection open. Silence beyond that means a dead connection. */
  readonly seconds: number;
  readonly metadataOnly?: boolean | undefined;
  /** Called each time that the server accepts the watch. */
  readonly onOpen?: (() => void) | undefined;
}

/**
 * Every event after a version, across reconnections and restarts of the server. It ends only by throwing,
 * with 410 when the server no longer has the events: list again then.
 */
export async function* watch(
  connection: Connection,
  collection: Collection,
  options: WatchOptions,
): AsyncGenerator<WatchEvent, never> {
  const { labelSelector, fieldSelector, seconds } = options;
  let resourceVersion = options.version;
  for (;;) {
    const request = {
      ...options,
      path: pathOf(collection.resource, { namespace: collection.namespace }),
      query: {
        watch: 'true',
        allowWatchBookmarks: 'true',
        timeoutSeconds: String(seconds),
        resourceVersion,
        labelSelector,
        fieldSelector,
      },
      accept: options.metadataOnly ? acceptMetadata('PartialObjectMetadata') : undefined,
      silence: seconds * 1250,
      object: describeTarget(collection),
    };
    const lines = await connection.retrying(() => connection.stream(request), options);
    const openedAt = Date.now();
    options.onOpen?.();
    try {
      for await (const line of lines) {
        const type = textAt(line, 'type') ?? '';
        const body = valueAt(line, 'object');
        if (type === 'ERROR') throw new ApiError(numberAt(body, 'code') ?? 500, body ?? '', request);
        const object = expectObject(body, collection);
        resourceVersion = object.metadata.resourceVersion || resourceVersion;
        yield { type, object };
      }
    } catch (error) {
      if (!isOutage(error)) throw error;
    }
    // A proxy that closes every watch at once must not be met with a busy loop.
    if (Date.now() - openedAt < 1000) await sleep(250, options.signal);
  }
}

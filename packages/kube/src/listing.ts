import { pathOf } from '@belay/api-paths';
import { listAt, textAt, type KubeObject } from '@belay/core';
import type { CallOptions, Connection } from './http/connection.ts';
import { acceptMetadata, describeTarget, expectObject, type Collection, type Selectors } from './objects.ts';

export interface ListOptions extends CallOptions, Selectors {
  readonly pageSize?: number | undefined;
  /** Ask for each object's `metadata` and nothing else. */
  readonly metadataOnly?: boolean | undefined;
}

export interface Page {
  /** Each with its `apiVersion` and `kind`, which lists of built-in kinds leave out. */
  readonly items: KubeObject[];
  readonly version: string | undefined;
}

/** One consistent list, a page at a time. Throws 410 if it takes so long that the server forgets it. */
export async function* pages(
  connection: Connection,
  collection: Collection,
  options: ListOptions,
): AsyncGenerator<Page> {
  const { labelSelector, fieldSelector, pageSize = 500 } = options;
  const { apiVersion, kind } = collection.resource;
  let next: string | undefined;
  do {
    const request = {
      ...options,
      path: pathOf(collection.resource, { namespace: collection.namespace }),
      query: { labelSelector, fieldSelector, limit: String(pageSize), continue: next },
      accept: options.metadataOnly ? acceptMetadata('PartialObjectMetadataList') : undefined,
      object: describeTarget(collection),
    };
    const page = expectObject(await connection.retrying(() => connection.send(request), options), collection);
    const items = listAt(page, 'items').map((item) => ({
      apiVersion,
      kind,
      ...expectObject(item, collection),
    }));
    yield { items, version: page.metadata.resourceVersion || undefined };
    next = textAt(page, 'metadata', 'continue') || undefined;
  } while (next !== undefined);
}

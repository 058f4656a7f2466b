import { mapConcurrently, stringifyJson, type JsonObject, type KubeObject } from '@belay/core';
import type { Collection, Selectors } from '@belay/kube';
import type { RequestContext } from '../http/request-context.ts';
import type { FieldMask } from './fields.ts';
import { checkListSize } from './list-size.ts';
import { newestFirst, fromContinueToken, sortKeyOf, toContinueToken, type SortKey } from './sort-key.ts';
import { finishedAtOf } from './store.ts';

export interface ListRequest extends Selectors {
  readonly collection: Collection;
  readonly fields: FieldMask;
  readonly limit?: number | undefined;
  readonly continueToken?: string | undefined;
  readonly matches: (key: SortKey) => boolean;
  readonly finishedBefore?: number | undefined;
  /** Gives the first `count` archived workflows after `start`, or all for zero. It is called once the cluster has answered. */
  readonly archived?: ((start: SortKey | undefined, count: number) => Promise<ArchivedEntry[]>) | undefined;
}

export interface ArchivedEntry {
  readonly key: SortKey;
  readonly uid: string | undefined;
  readonly item: JsonObject;
}

interface Entry {
  readonly key: SortKey;
  /** Undefined while only its metadata has been read. */
  readonly item: JsonObject | undefined;
  readonly bytes: number;
  /** It takes its place in the page, so that the next page starts after it, but is not shown. */
  readonly isHidden?: boolean;
}

/** For a page of up to this size, only metadata is listed, and the page's objects are then read one by one. */
const smallPage = 100;
const readsAtOnce = 10;

/** One page, newest first. Kubernetes lists in order of name, so every matching object has to be seen. */
export async function listPage(context: RequestContext, request: ListRequest): Promise<JsonObject> {
  const { client, signal } = context;
  const { collection, labelSelector, fieldSelector, limit = 0, matches, finishedBefore } = request;
  const metadataOnly = limit > 0 && limit <= smallPage && finishedBefore === undefined;
  const start = request.continueToken ? fromContinueToken(request.continueToken) : undefined;
  const isWanted = (object: KubeObject, key: SortKey): boolean =>
    matches(key) &&
    (start === undefined || newestFirst(start, key) < 0) &&
    (finishedBefore === undefined || Date.parse(finishedAtOf(object) ?? '') < finishedBefore);

  let found: Entry[] = [];
  const liveUids = new Set<string | undefined>();
  let total = 0;
  let resourceVersion: string | undefined;
  const options = { signal, labelSelector, fieldSelector, metadataOnly, pageSize: metadataOnly ? 2000 : 200 };
  for await (const { version, items } of client.pages(collection, options)) {
    resourceVersion = version;
    for (const object of items) {
      const key = sortKeyOf(object);
      if (request.archived) liveUids.add(object.metadata.uid);
      if (!isWanted(object, key)) continue;
      const item = metadataOnly ? undefined : await request.fields.apply(object);
      found.push({ key, item, bytes: item ? stringifyJson(item).length : 0 });
      total++;
    }
    if (limit > 0) found = found.toSorted((a, b) => newestFirst(a.key, b.key)).slice(0, limit);
    checkListSize(found.reduce((sum, { bytes }) => sum + bytes, 0));
  }
  const archived = (await request.archived?.(start, limit && limit + 1)) ?? [];
  const liveKeys = new Set(archived.length > 0 ? found.map(({ key }) => toContinueToken(key)) : []);
  const candidates = [
    ...found,
    ...archived
      .filter(({ key }) => !liveKeys.has(toContinueToken(key)))
      .map(({ key, uid, item }): Entry => ({ key, item, bytes: 0, isHidden: liveUids.has(uid) })),
  ];
  const page = candidates.toSorted((a, b) => newestFirst(a.key, b.key)).slice(0, limit || undefined);
  const hasMore = total > found.length || candidates.length > page.length;

  let bytes = 0;
  // Reads with a list of one name, since a caller may be allowed to list and not to get.
  const read = async ({ namespace, name }: SortKey): Promise<JsonObject[]> => {
    const named = { signal, fieldSelector: `metadata.name=${name}` };
    const { items } = await client.list({ ...collection, namespace }, named);
    const chosen = await Promise.all(items.map((object) => request.fields.apply(object)));
    checkListSize((bytes += stringifyJson(chosen).length));
    return chosen;
  };
  const shown = await mapConcurrently(page, readsAtOnce, async ({ key, item, isHidden }) =>
    isHidden ? [] : (item ?? read(key)),
  );
  const last = hasMore ? page.at(-1) : undefined;
  return {
    metadata: {
      resourceVersion,
      continue: last && toContinueToken(last.key),
      // Counting an archive takes as long as it is large.
      remainingItemCount: last && archived.length === 0 ? total - found.length : undefined,
    },
    items: shown.flat(),
  };
}

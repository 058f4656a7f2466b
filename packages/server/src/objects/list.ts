import { mapConcurrently, stringifyJson, type JsonObject, type KubeObject } from '@belay/core';
import type { Collection, Selectors } from '@belay/kube';
import { limits } from '../limits.ts';
import { HttpError } from '../http/errors.ts';
import type { RequestContext } from '../http/request-context.ts';
import type { FieldMask } from './fields.ts';
import { newestFirst, fromContinueToken, sortKeyOf, toContinueToken, type SortKey } from './sort-key.ts';
import { finishedAtOf } from './store.ts';

export interface ListRequest extends Selectors {
  readonly collection: Collection;
  readonly fields: FieldMask;
  readonly limit?: number | undefined;
  readonly continueToken?: string | undefined;
  readonly matches: (key: SortKey) => boolean;
  readonly finishedBefore?: number | undefined;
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
  const checkSize = (bytes: number): void => {
    if (bytes <= limits.listBytes) return;
    throw new HttpError(
      413,
      `the list is larger than the limit of ${limits.listBytes} bytes`,
      'Ask for fewer with listOptions.limit, or for less with fields.',
    );
  };

  let found: { key: SortKey; item: JsonObject | undefined; bytes: number }[] = [];
  let total = 0;
  let resourceVersion: string | undefined;
  const options = { signal, labelSelector, fieldSelector, metadataOnly, pageSize: metadataOnly ? 2000 : 200 };
  for await (const page of client.pages(collection, options)) {
    resourceVersion = page.version;
    for (const object of page.items) {
      const key = sortKeyOf(object);
      if (!isWanted(object, key)) continue;
      const item = metadataOnly ? undefined : await request.fields.apply(object);
      found.push({ key, item, bytes: item ? stringifyJson(item).length : 0 });
      total++;
    }
    if (limit > 0) found = found.toSorted((a, b) => newestFirst(a.key, b.key)).slice(0, limit);
    checkSize(found.reduce((sum, { bytes }) => sum + bytes, 0));
  }
  found.sort((a, b) => newestFirst(a.key, b.key));

  let bytes = 0;
  // Reads with a list of one name, since a caller may be allowed to list and not to get.
  const read = async ({ namespace, name }: SortKey): Promise<JsonObject[]> => {
    const named = { signal, fieldSelector: `metadata.name=${name}` };
    const { items } = await client.list({ ...collection, namespace }, named);
    const chosen = await Promise.all(items.map((object) => request.fields.apply(object)));
    checkSize((bytes += stringifyJson(chosen).length));
    return chosen;
  };
  const items = await mapConcurrently(found, readsAtOnce, async ({ key, item }) => item ?? read(key));
  const last = total > found.length ? found.at(-1) : undefined;
  return {
    metadata: {
      resourceVersion,
      continue: last && toContinueToken(last.key),
      remainingItemCount: last && total - found.length,
    },
    items: items.flat(),
  };
}

import { Slots, stringifyJson, textAt, type JsonObject } from '@belay/core';
import type { Collection, Selectors } from '@belay/kube';
import { limits } from '../limits.ts';
import { Refusal } from '../refusals.ts';
import type { Context } from '../route.ts';
import type { Fields } from './fields.ts';
import { newestFirst, placeIn, placeOf, tokenOf, type Place } from './order.ts';

export interface Listing extends Selectors {
  readonly collection: Collection;
  readonly fields: Fields;
  readonly limit?: number | undefined;
  readonly after?: string | undefined;
  readonly matches: (place: Place) => boolean;
  readonly finishedBefore?: number | undefined;
}

/** Up to this many are read one by one, once the metadata of all has told which they are. */
const smallPage = 100;
const readsAtOnce = 10;

/** A page, newest first. Kubernetes lists by name, so this has to see the metadata of all that match. */
export async function list(context: Context, listing: Listing): Promise<JsonObject> {
  const { client, signal } = context;
  const { collection, labelSelector, fieldSelector, limit = 0, matches, finishedBefore } = listing;
  const metadataOnly = limit > 0 && limit <= smallPage && finishedBefore === undefined;
  const start = listing.after ? placeIn(listing.after) : undefined;
  const isWanted = (object: JsonObject, place: Place): boolean =>
    matches(place) &&
    (start === undefined || newestFirst(start, place) < 0) &&
    (finishedBefore === undefined ||
      Date.parse(textAt(object, 'status', 'finishedAt') ?? '') < finishedBefore);
  const expectRoom = (bytes: number): void => {
    if (bytes <= limits.listBytes) return;
    throw new Refusal(
      413,
      `the list is larger than the limit of ${limits.listBytes} bytes`,
      'Ask for fewer with listOptions.limit, or for less with fields.',
    );
  };

  let found: { place: Place; item: JsonObject | undefined; bytes: number }[] = [];
  let total = 0;
  let resourceVersion: string | undefined;
  for await (const page of client.pages(collection, {
    signal,
    labelSelector,
    fieldSelector,
    metadataOnly,
    pageSize: metadataOnly ? 2000 : 200,
  })) {
    resourceVersion = page.version;
    for (const object of page.items) {
      const place = placeOf(object);
      if (!isWanted(object, place)) continue;
      const item = metadataOnly ? undefined : await listing.fields.of(object);
      found.push({ place, item, bytes: item ? stringifyJson(item).length : 0 });
      total++;
    }
    if (limit > 0) found = found.toSorted((a, b) => newestFirst(a.place, b.place)).slice(0, limit);
    expectRoom(found.reduce((sum, { bytes }) => sum + bytes, 0));
  }
  found.sort((a, b) => newestFirst(a.place, b.place));

  const slots = new Slots(readsAtOnce);
  let bytes = 0;
  // By a list of one, since a caller may have the right to list and not to get.
  const read = async ({ namespace, name }: Place): Promise<JsonObject[]> => {
    const release = await slots.take(signal);
    const { items } = await client
      .list({ ...collection, namespace }, { signal, fieldSelector: `metadata.name=${name}` })
      .finally(release);
    const chosen = await Promise.all(items.map((object) => listing.fields.of(object)));
    expectRoom((bytes += stringifyJson(chosen).length));
    return chosen;
  };
  const items = (await Promise.all(found.map(async ({ place, item }) => item ?? read(place)))).flat();
  const last = total > found.length ? found.at(-1) : undefined;
  return {
    metadata: {
      resourceVersion,
      continue: last && tokenOf(last.place),
      remainingItemCount: last && total - found.length,
    },
    items,
  };
}

import { BelayError } from '@belay/core';
import { describeTarget } from '@belay/kube';
import { at, find, search, type Sighting } from '../locate.ts';
import type { Selection } from '../plan/selection.ts';
import { scoped } from '../scoped.ts';
import { calling, type Session } from '../session.ts';
import type { Criteria } from '../wait.ts';

export async function get(session: Session, selection: Selection, criteria: Criteria): Promise<Sighting[]> {
  if (selection.by === 'query') return query(session, selection.types, criteria);
  const sightings: Sighting[] = [];
  for (const reference of selection.references) {
    const sighting = await at(session, reference, async (target) => ({
      target,
      object: session.flags.ignoreNotFound
        ? await find(session, target)
        : await session.client.get(target, calling(session, target)),
    }));
    // Only a success condition makes an absent object worth waiting for.
    if (sighting.object !== undefined || criteria.success !== undefined) sightings.push(sighting);
  }
  return sightings;
}

async function query(session: Session, types: string, { success, failure }: Criteria): Promise<Sighting[]> {
  const { labelSelector, fieldSelector, ignoreNotFound } = session.flags;
  const selectors = [labelSelector, fieldSelector].filter((selector) => selector !== undefined).join(',');
  const wanted = selectors === '' ? 'there are none' : `nothing matches ${selectors}`;
  for (;;) {
    const { collections, matches } = await search(session, types);
    if (matches.length > 0 || (success ?? failure) === undefined) return matches;
    const object = collections.map(describeTarget).join(', ');
    // A condition holds for each of no objects, which would pass a check that checked nothing.
    if (!ignoreNotFound) {
      throw new BelayError('NothingMatched', `${wanted}, so the condition cannot be checked`, {
        object,
        remedy: 'Check the selector, or add --ignore-not-found to wait for a match.',
      });
    }
    if (success === undefined) return [];

    session.onProgress(`${object}: waiting for a match: ${wanted}`);
    await scoped(session.signal, ({ signal }) => {
      const options = { ...calling({ ...session, signal }, object), labelSelector, fieldSelector };
      return Promise.race(collections.map((collection) => session.client.awaitMatch(collection, options)));
    });
  }
}

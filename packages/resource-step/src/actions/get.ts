import type { Criteria } from '@belay/conditions';
import { BelayError } from '@belay/core';
import { describeTarget } from '@belay/kube';
import { onTarget, find, search, type Located } from '../locate.ts';
import type { Selection } from '../plan/selection.ts';
import { withChildSignal } from '../child-signal.ts';
import { callOptions, type StepSession } from '../session.ts';

export async function get(
  session: StepSession,
  selection: Selection,
  criteria: Criteria,
): Promise<Located[]> {
  if (selection.by === 'query') return query(session, selection.types, criteria);
  const targets: Located[] = [];
  for (const reference of selection.references) {
    const located = await onTarget(session, reference, async (target) => ({
      target,
      object: session.flags.ignoreNotFound
        ? await find(session, target)
        : await session.client.get(target, callOptions(session, target)),
    }));
    // Only a success condition makes an absent object worth waiting for.
    if (located.object !== undefined || criteria.success !== undefined) targets.push(located);
  }
  return targets;
}

async function query(
  session: StepSession,
  types: string,
  { success, failure }: Criteria,
): Promise<Located[]> {
  const { labelSelector, fieldSelector, ignoreNotFound } = session.flags;
  const selectors = [labelSelector, fieldSelector].filter((selector) => selector !== undefined).join(',');
  const wanted = selectors === '' ? 'there are none' : `nothing matches ${selectors}`;
  for (;;) {
    const { collections, matches } = await search(session, types);
    if (matches.length > 0 || (success ?? failure) === undefined) return matches;
    const object = collections.map(describeTarget).join(', ');
    // A condition is vacuously true of an empty list, so the step would succeed without checking anything.
    if (!ignoreNotFound) {
      throw new BelayError('NothingMatched', `${wanted}, so the condition cannot be checked`, {
        object,
        remedy: 'Check the selector, or add --ignore-not-found to wait for a match.',
      });
    }
    if (success === undefined) return [];

    session.onProgress(`${object}: waiting for a match: ${wanted}`);
    await withChildSignal(session.signal, ({ signal }) => {
      const options = { ...callOptions({ ...session, signal }, object), labelSelector, fieldSelector };
      return Promise.race(collections.map((collection) => session.client.awaitMatch(collection, options)));
    });
  }
}

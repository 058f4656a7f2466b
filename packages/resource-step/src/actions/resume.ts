import { BelayError } from '@belay/core';
import { generatedName, describeTarget, hasStatus, uidOf, type Target } from '@belay/kube';
import { at, find, type Found, type Sighting } from '../locate.ts';
import type { Plan } from '../plan/plan.ts';
import { calling, type Session } from '../session.ts';
import { deleted } from '../wait.ts';
import { act } from './act.ts';
import { isOurs, mostNames } from './create.ts';

/** The objects of an action that is already done. Doing it again could undo others' work, or create twice. */
export async function resume(session: Session, plan: Plan): Promise<Sighting[]> {
  const { work } = plan;
  if ('selection' in work || session.flags.dryRun !== undefined) return act(session, plan);
  const sightings: Found[] = [];
  for (const [position, item] of ('documents' in work ? work.documents : work.references).entries()) {
    const generated = 'generated' in item && item.generated === true;
    const found = await at(session, item, async (target) => {
      const sighting =
        work.action === 'create'
          ? await findOurs(session, target, generated ? position : undefined)
          : await sight(session, target);
      if (sighting !== undefined) return sighting;
      throw deleted(describeTarget(target));
    });
    sightings.push(found);
  }
  return sightings;
}

/** Deletes what bears the session's mark, last first. */
export async function deleteCreated(session: Session, { work }: Plan): Promise<void> {
  if (!('documents' in work) || work.action === 'patch') return;
  if (session.flags.serverSide) {
    throw new BelayError(
      'InvalidWorkflow',
      'a server-side apply does not mark what it creates, so nothing was deleted',
      {
        remedy: 'Delete the objects yourself, and drop --server-side from this step.',
      },
    );
  }
  for (const [position, document] of [...work.documents.entries()].toReversed()) {
    await at(session, document, async (prefixed) => {
      const found = await findOurs(session, prefixed, document.generated ? position : undefined);
      if (found === undefined) return;
      const options = { propagationPolicy: 'Background', preconditions: { uid: uidOf(found.object) } };
      await session.client.delete(found.target, options, calling(session, found.target));
    }).catch((error: unknown) => {
      // The step may never have got as far as defining the kind, or someone else's object has the name now.
      if (BelayError.from(error).code !== 'UnknownKind' && !hasStatus(error, 409)) throw error;
    });
  }
}

/** `position` is given for a `generateName`, and leads to the names that a create would have tried. */
async function findOurs(
  session: Session,
  target: Target,
  position: number | undefined,
): Promise<Found | undefined> {
  const rounds = Array.from({ length: mostNames }, (_, index) => index + 1);
  const names =
    position === undefined
      ? [target.name]
      : rounds.map((round) => generatedName(target.name, session.mark, position, round));
  for (const name of names) {
    const found = await sight(session, { ...target, name });
    if (found !== undefined && isOurs(session, found.object)) return found;
  }
  return undefined;
}

async function sight(session: Session, target: Target): Promise<Found | undefined> {
  const object = await find(session, target);
  return object && { target, object };
}

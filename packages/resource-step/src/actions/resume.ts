import { BelayError, metadataOf } from '@belay/core';
import { generatedName, describeTarget, hasStatus, type Target } from '@belay/kube';
import { onTarget, find, type Existing, type Located } from '../locate.ts';
import type { Plan } from '../plan/plan.ts';
import { callOptions, type StepSession } from '../session.ts';
import { deleted } from '../wait.ts';
import { act } from './act.ts';
import { isOurs, maxNameAttempts } from './create.ts';

/** The objects of an action that is already done. Doing it again could undo others' work, or create twice. */
export async function resume(session: StepSession, plan: Plan): Promise<Located[]> {
  const { work } = plan;
  if ('selection' in work || session.flags.dryRun !== undefined) return act(session, plan);
  const targets: Existing[] = [];
  for (const [position, item] of ('documents' in work ? work.documents : work.references).entries()) {
    const generated = 'generated' in item && item.generated === true;
    const found = await onTarget(session, item, async (target) => {
      const located =
        work.action === 'create'
          ? await findCreated(session, target, generated ? position : undefined)
          : await findExisting(session, target);
      if (located !== undefined) return located;
      throw deleted(describeTarget(target));
    });
    targets.push(found);
  }
  return targets;
}

/** Deletes the objects that carry the session's idempotency key, last first. */
export async function deleteCreated(session: StepSession, { work }: Plan): Promise<void> {
  if (!('documents' in work) || work.action === 'patch') return;
  if (session.flags.serverSide) {
    const reason = 'a server-side apply does not mark what it creates, so nothing was deleted';
    throw new BelayError('InvalidWorkflow', reason, {
      remedy: 'Delete the objects yourself, and drop --server-side from this step.',
    });
  }
  for (const [position, document] of [...work.documents.entries()].toReversed()) {
    await onTarget(session, document, async (prefixed) => {
      const found = await findCreated(session, prefixed, document.generated ? position : undefined);
      if (found === undefined) return;
      const { uid } = metadataOf(found.object);
      const options = { propagationPolicy: 'Background', preconditions: { uid } };
      await session.client.delete(found.target, options, callOptions(session, found.target));
    }).catch((error: unknown) => {
      // The step may never have got as far as defining the kind, or someone else's object has the name now.
      if (BelayError.from(error).code !== 'UnknownKind' && !hasStatus(error, 409)) throw error;
    });
  }
}

/** `position` is given for a `generateName`, and leads to the names that a create would have tried. */
async function findCreated(
  session: StepSession,
  target: Target,
  position: number | undefined,
): Promise<Existing | undefined> {
  const rounds = Array.from({ length: maxNameAttempts }, (_, index) => index + 1);
  const names =
    position === undefined
      ? [target.name]
      : rounds.map((round) => generatedName(target.name, session.idempotencyKey, position, round));
  for (const name of names) {
    const found = await findExisting(session, { ...target, name });
    if (found !== undefined && isOurs(session, found.object)) return found;
  }
  return undefined;
}

async function findExisting(session: StepSession, target: Target): Promise<Existing | undefined> {
  const object = await find(session, target);
  return object && { target, object };
}

import { annotationOf, type JsonObject } from '@belay/core';
import { ApiError, createdBy, describeTarget, generatedName } from '@belay/kube';
import type { Target, WriteOptions } from '@belay/kube';
import { find } from '../locate.ts';
import { withAnnotations, withMetadata } from '../metadata.ts';
import { writeOptions, type StepSession } from '../session.ts';

/** The name belongs to an object that this step did not create. */
class NameTaken extends ApiError {
  constructor(target: Target) {
    const { plural } = target.resource;
    const status = { reason: 'AlreadyExists', message: `${plural} "${target.name}" already exists` };
    super(409, status, { object: describeTarget(target) });
  }
}

export function isOurs({ idempotencyKey }: StepSession, object: JsonObject): boolean {
  return annotationOf(object, createdBy) === idempotencyKey;
}

/** Creates the object once, however often this is run with the same idempotency key. */
export async function create(
  session: StepSession,
  target: Target,
  body: JsonObject,
  options: WriteOptions = writeOptions(session, target, 'kubectl-create'),
): Promise<JsonObject> {
  const { client, flags, idempotencyKey } = session;
  if (flags.dryRun === 'client') return body;
  const annotated = withAnnotations(body, { [createdBy]: idempotencyKey });
  return client.retrying(async () => {
    try {
      return await client.create(target, annotated, { ...options, once: true });
    } catch (error) {
      if (!(error instanceof ApiError) || error.status === 429 || error.pathUnknown) throw error;
      // Quota and admission answer before storage does, so any refusal may hide an earlier try's success.
      const existing = await find(session, target).catch((unread: unknown) => {
        throw unread instanceof ApiError ? error : unread;
      });
      if (existing === undefined) throw error;
      if (isOurs(session, existing)) return existing;
      // Old servers call it a timeout when the object has a generateName.
      const taken = ['AlreadyExists', 'ServerTimeout'].includes(error.statusReason);
      throw taken ? new NameTaken(target) : error;
    }
  }, options);
}

/** How many generated names are tried. Among thousands of objects with one prefix, five characters do collide. */
export const maxNameAttempts = 8;

/** For `generateName`, which `prefixed.name` holds. `position` tells the documents of a manifest apart. */
export async function createGenerated(
  session: StepSession,
  prefixed: Target,
  body: JsonObject,
  position: number,
): Promise<JsonObject> {
  for (let round = 1; ; round++) {
    const name = generatedName(prefixed.name, session.idempotencyKey, position, round);
    try {
      return await create(session, { ...prefixed, name }, withMetadata(body, { name }));
    } catch (error) {
      if (!(error instanceof NameTaken) || round === maxNameAttempts) throw error;
    }
  }
}

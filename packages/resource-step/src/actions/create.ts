import type { JsonObject } from '@belay/core';
import {
  createdBy,
  generatedName,
  ApiError,
  describeTarget,
  type Target,
  type WriteOptions,
} from '@belay/kube';
import { find } from '../locate.ts';
import { annotationOf, withAnnotations, withMetadata } from '../metadata.ts';
import { writing, type Session } from '../session.ts';

/** An object that is not this step's has the name. */
class NameTaken extends ApiError {
  constructor(target: Target) {
    const { plural } = target.resource;
    const status = { reason: 'AlreadyExists', message: `${plural} "${target.name}" already exists` };
    super(409, status, { object: describeTarget(target) });
  }
}

export function isOurs({ mark }: Session, object: JsonObject): boolean {
  return annotationOf(object, createdBy) === mark;
}

/** Creates the object once, however often this is run under the same mark. */
export async function create(
  session: Session,
  target: Target,
  body: JsonObject,
  options: WriteOptions = writing(session, target, 'kubectl-create'),
): Promise<JsonObject> {
  const { client, flags, mark } = session;
  if (flags.dryRun === 'client') return body;
  const marked = withAnnotations(body, { [createdBy]: mark });
  return client.retrying(async () => {
    try {
      return await client.create(target, marked, { ...options, once: true });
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

/** Among thousands of objects with one prefix, five characters do collide. */
export const mostNames = 8;

/** For `generateName`, which `prefixed.name` holds. `position` tells the documents of a manifest apart. */
export async function createGenerated(
  session: Session,
  prefixed: Target,
  body: JsonObject,
  position: number,
): Promise<JsonObject> {
  for (let round = 1; ; round++) {
    const name = generatedName(prefixed.name, session.mark, position, round);
    try {
      return await create(session, { ...prefixed, name }, withMetadata(body, { name }));
    } catch (error) {
      if (!(error instanceof NameTaken) || round === mostNames) throw error;
    }
  }
}

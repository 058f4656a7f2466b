import { BelayError, formatDuration, listAt, setAlarm, textAt, type JsonObject } from '@belay/core';
import { describeTarget, hasStatus, uidOf, type Target } from '@belay/kube';
import { at, find, search, type Sighting } from '../locate.ts';
import type { Flags } from '../plan/flag-table.ts';
import type { Selection } from '../plan/selection.ts';
import { scoped } from '../scoped.ts';
import { calling, type Session } from '../session.ts';

/** An object to delete. Its state is undefined when the step may not read it. */
type Doomed = Sighting;

export async function deleteSelection(session: Session, selection: Selection): Promise<void> {
  if (selection.by === 'query') return remove(session, (await search(session, selection.types)).matches);
  // All are read before any is deleted: one may be the definition of another's kind.
  const doomed: Doomed[] = [];
  for (const reference of selection.references)
    doomed.push(...(await at(session, reference, (target) => identify(session, target))));
  return remove(session, doomed);
}

async function identify(session: Session, target: Target): Promise<Doomed[]> {
  try {
    const object =
      session.flags.ignoreNotFound === false
        ? await session.client.get(target, calling(session, target))
        : await find(session, target);
    return object === undefined ? [] : [{ target, object }];
  } catch (error) {
    if (hasStatus(error, 403)) return [{ target, object: undefined }];
    throw error;
  }
}

/** Deletes exactly these objects, never a successor of the same name, and waits until they are gone. */
export async function remove(session: Session, doomed: readonly Doomed[]): Promise<void> {
  const { dryRun, wait = true, timeout = 0 } = session.flags;
  if (dryRun === 'client') return;
  const lingering: Doomed[] = [];
  for (const one of doomed) if (await request(session, one)) lingering.push(one);
  if (dryRun !== undefined || !wait || lingering.length === 0) return;

  await scoped(session.signal, async (scope) => {
    let waitingFor = 'it is not gone';
    const giveUp = (): void =>
      scope.abort(
        new BelayError('TimedOut', `timed out after ${formatDuration(timeout)}: ${waitingFor}`, {
          remedy: 'Check the controller that holds it, or raise --timeout.',
        }),
      );
    const cancel = timeout > 0 ? setAlarm(Date.now() + timeout, giveUp) : undefined;
    const onProgress = (message: string): void => session.onProgress((waitingFor = message));
    try {
      for (const one of lingering) await untilGone({ ...session, signal: scope.signal, onProgress }, one);
    } finally {
      cancel?.();
    }
  });
}

/** Asks for the deletion. True when the object may still be there. */
async function request(session: Session, { target, object }: Doomed): Promise<boolean> {
  const uid = uidOf(object);
  const body = { ...deleteOptions(session.flags), preconditions: uid === undefined ? undefined : { uid } };
  try {
    // With no UID to hold it to, a repeat could delete a successor.
    const options = { ...calling(session, target), once: uid === undefined };
    const reply = await session.client.delete(target, body, options);
    return reply !== undefined && textAt(reply, 'kind') !== 'Status';
  } catch (error) {
    if (!hasStatus(error, 409) || uid === undefined) throw error;
    const live = await session.client.find(target, calling(session, target));
    if (uidOf(live) !== uid) return false;
    // Old servers refuse to delete a Namespace that is already on its way out.
    if (textAt(live, 'metadata', 'deletionTimestamp') !== undefined) return true;
    throw error;
  }
}

function deleteOptions({
  propagationPolicy = 'Background',
  gracePeriod = -1,
  force,
  dryRun,
}: Flags): JsonObject {
  // As in kubectl, only --force skips the grace period altogether.
  const seconds = force ? Math.max(gracePeriod, 0) : gracePeriod || 1;
  return {
    propagationPolicy,
    gracePeriodSeconds: seconds < 0 ? undefined : seconds,
    dryRun: dryRun && ['All'],
  };
}

async function untilGone(session: Session, { target, object }: Doomed): Promise<void> {
  const { client, onProgress, onWarning } = session;
  const name = describeTarget(target);
  const options = { ...calling(session, target), patient: true };
  const remains = (state: JsonObject | undefined): state is JsonObject =>
    state !== undefined && uidOf(state) === uidOf(object ?? state);
  try {
    // The reply to a deletion looks the same whether or not the object outlived it.
    const from = await client.find(target, options);
    if (!remains(from)) return;
    onProgress(`${name}: ${obstacleTo(from)}`);
    for await (const state of client.follow(target, { ...options, from })) {
      if (!remains(state)) return;
      onProgress(`${name}: ${obstacleTo(state)}`);
    }
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    onWarning(`${name}: the step may delete it but not get it, so it did not wait until it was gone.`);
  }
}

function obstacleTo(object: JsonObject): string {
  const ofNamespace = textAt(object, 'kind') === 'Namespace' ? listAt(object, 'spec', 'finalizers') : [];
  const finalizers = [...listAt(object, 'metadata', 'finalizers'), ...ofNamespace].filter(
    (finalizer) => typeof finalizer === 'string',
  );
  return `waiting for deletion${finalizers.length > 0 ? `, held by finalizers: ${finalizers.join(', ')}` : ''}`;
}

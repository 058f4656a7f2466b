import { BelayError, formatDuration, listAt, metadataOf, setAlarm, sleep, textAt } from '@belay/core';
import type { JsonObject, KubeObject } from '@belay/core';
import { describeTarget, hasStatus, type Target } from '@belay/kube';
import { onTarget, find, search, type Located } from '../locate.ts';
import type { Flags } from '../plan/flag-table.ts';
import type { Selection } from '../plan/selection.ts';
import { withChildSignal } from '../child-signal.ts';
import { callOptions, type StepSession } from '../session.ts';

const pollInterval = 1000;

export async function deleteSelection(session: StepSession, selection: Selection): Promise<void> {
  if (selection.by === 'query') return remove(session, (await search(session, selection.types)).matches);
  // All are read before any is deleted: one may be the definition of another's kind.
  const objects: Located[] = [];
  for (const reference of selection.references)
    objects.push(...(await onTarget(session, reference, (target) => readForDeletion(session, target))));
  return remove(session, objects);
}

/** The object to delete, if it exists. Its state is undefined when the step may not read it. */
async function readForDeletion(session: StepSession, target: Target): Promise<Located[]> {
  try {
    const object =
      session.flags.ignoreNotFound === false
        ? await session.client.get(target, callOptions(session, target))
        : await find(session, target);
    return object === undefined ? [] : [{ target, object }];
  } catch (error) {
    if (hasStatus(error, 403)) return [{ target, object: undefined }];
    throw error;
  }
}

/** Deletes exactly these objects, never a new one of the same name, and waits until they are gone. */
export async function remove(session: StepSession, objects: readonly Located[]): Promise<void> {
  const { dryRun, wait = true, timeout = 0 } = session.flags;
  if (dryRun === 'client') return;
  const terminating: Located[] = [];
  for (const item of objects) terminating.push(...(await requestDeletion(session, item)));
  if (dryRun !== undefined || !wait || terminating.length === 0) return;

  await withChildSignal(session.signal, async (scope) => {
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
      for (const item of terminating) await untilGone({ ...session, signal: scope.signal, onProgress }, item);
    } finally {
      cancel?.();
    }
  });
}

/** Asks for the deletion, and returns the object if it may still be there. */
async function requestDeletion(session: StepSession, { target, object }: Located): Promise<Located[]> {
  const { uid } = metadataOf(object);
  const body = { ...deleteOptions(session.flags), preconditions: uid === undefined ? undefined : { uid } };
  try {
    // Without a UID precondition, a retry could delete a new object of the same name.
    const options = { ...callOptions(session, target), once: uid === undefined };
    const reply = await session.client.delete(target, body, options);
    return reply === undefined || reply.kind === 'Status' ? [] : [{ target, object: reply }];
  } catch (error) {
    if (!hasStatus(error, 409) || uid === undefined) throw error;
    const live = await session.client.find(target, callOptions(session, target));
    if (live?.metadata.uid !== uid) return [];
    // Old servers refuse to delete a Namespace that is already terminating.
    if (live?.metadata.deletionTimestamp !== undefined) return [{ target, object }];
    throw error;
  }
}

function deleteOptions(flags: Flags): JsonObject {
  const { propagationPolicy = 'Background', gracePeriod = -1, force, dryRun } = flags;
  // As in kubectl, only --force skips the grace period altogether.
  const seconds = force ? Math.max(gracePeriod, 0) : gracePeriod || 1;
  return {
    propagationPolicy,
    gracePeriodSeconds: seconds < 0 ? undefined : seconds,
    dryRun: dryRun && ['All'],
  };
}

async function untilGone(session: StepSession, { target, object }: Located): Promise<void> {
  const { client, onProgress } = session;
  const name = describeTarget(target);
  const options = { ...callOptions(session, target), retryForever: true };
  const remains = (state: KubeObject | undefined): state is KubeObject =>
    state !== undefined && state.metadata.uid === metadataOf(object ?? state).uid;
  try {
    // The reply to a deletion looks the same whether or not the object outlived it.
    const from = await client.find(target, options);
    if (!remains(from)) return;
    onProgress(`${name}: ${describeFinalizers(from)}`);
    for await (const state of client.follow(target, { ...options, from })) {
      if (!remains(state)) return;
      onProgress(`${name}: ${describeFinalizers(state)}`);
    }
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    await pollUntilGone(session, { target, object });
  }
}

/** For a step that may delete an object but not get it. A dry run of the deletion says whether it is still there. */
async function pollUntilGone(session: StepSession, { target, object }: Located): Promise<void> {
  const probe = { dryRun: ['All'], preconditions: { uid: metadataOf(object).uid } };
  const options = { ...callOptions(session, target), retryForever: true };
  for (; ; await sleep(pollInterval, session.signal)) {
    const state = await session.client.delete(target, probe, options).catch((error: unknown) => {
      if (hasStatus(error, 409) && error.reason.includes('Precondition failed')) return undefined;
      throw error;
    });
    if (state === undefined) return;
    session.onProgress(`${describeTarget(target)}: ${describeFinalizers(state)}`);
  }
}

function describeFinalizers(object: KubeObject): string {
  const ofNamespace = object.kind === 'Namespace' ? listAt(object, 'spec', 'finalizers') : [];
  const finalizers = [
    ...(object.metadata.finalizers ?? []),
    ...ofNamespace.flatMap((name) => textAt(name) ?? []),
  ];
  return `waiting for deletion${finalizers.length > 0 ? `, held by finalizers: ${finalizers.join(', ')}` : ''}`;
}

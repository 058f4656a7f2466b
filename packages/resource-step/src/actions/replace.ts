import { metadataOf, type JsonObject } from '@belay/core';
import type { Target } from '@belay/kube';
import { find } from '../locate.ts';
import { withMetadata } from '../metadata.ts';
import { callOptions, writeOptions, type StepSession } from '../session.ts';
import { create, isOurs } from './create.ts';
import { remove } from './delete.ts';
import { readThenWrite } from './read-then-write.ts';

export async function replace(
  session: StepSession,
  target: Target,
  manifest: JsonObject,
): Promise<JsonObject> {
  const { client, flags } = session;
  if (flags.dryRun === 'client') return manifest;
  if (flags.force) return recreate(session, target, manifest);
  const options = writeOptions(session, target, 'kubectl-replace');
  // A version in the manifest is the user's own guard against other writers, so its conflict stands.
  if (metadataOf(manifest).resourceVersion) return client.replace(target, manifest, options);
  return readThenWrite(
    () => client.get(target, callOptions(session, target)),
    ({ metadata: { resourceVersion } }) =>
      client.replace(target, withMetadata(manifest, { resourceVersion }), options),
  );
}

async function recreate(session: StepSession, target: Target, manifest: JsonObject): Promise<JsonObject> {
  const live = await find(session, target);
  if (live !== undefined) {
    if (isOurs(session, live)) return live;
    await remove(session, [{ target, object: live }]);
  }
  // An exported manifest has the old object's version, which the server refuses on a new one.
  const body = withMetadata(manifest, { resourceVersion: undefined });
  return create(session, target, body, writeOptions(session, target, 'kubectl-replace'));
}

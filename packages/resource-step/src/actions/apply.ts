import { isJsonObject, textAt, withoutNulls, type JsonObject } from '@belay/core';
import { describeTarget, versionOf, type Target } from '@belay/kube';
import { find } from '../locate.ts';
import { handOver } from '../merge/hand-over.ts';
import { lastAppliedOf, withLastApplied } from '../merge/last-applied.ts';
import { fetchMergeRules } from '../merge/openapi.ts';
import { plainRules } from '../merge/rules.ts';
import { dependsOnRules, isEmpty, threeWayPatch } from '../merge/three-way.ts';
import { writing, type Session } from '../session.ts';
import { create } from './create.ts';
import { readThenWrite } from './redo.ts';

export async function apply(session: Session, target: Target, manifest: JsonObject): Promise<JsonObject> {
  const object = await (session.flags.serverSide ? onServer : onClient)(session, target, manifest);
  if (textAt(object, 'metadata', 'deletionTimestamp') !== undefined)
    session.onWarning(`${describeTarget(target)}: it is being deleted, so what was applied will not last.`);
  return object;
}

function onServer(session: Session, target: Target, manifest: JsonObject): Promise<JsonObject> {
  const { client, flags } = session;
  const { fieldManager = 'kubectl', forceConflicts = false } = flags;
  const options = writing(session, target, 'kubectl', { force: String(forceConflicts) });
  const send = (): Promise<JsonObject> => client.patch(target, 'apply', manifest, options);
  if ((flags.dryRun ?? flags.subresource) !== undefined) return send();

  return readThenWrite(send, async (applied) => {
    const managedFields = handOver(applied, fieldManager);
    if (managedFields === undefined) return applied;
    const metadata = { managedFields, resourceVersion: versionOf(applied) };
    await client.patch(target, 'merge', { metadata }, writing(session, target, 'kubectl'));
    return send();
  });
}

function onClient(session: Session, target: Target, manifest: JsonObject): Promise<JsonObject> {
  const { client, flags, signal } = session;
  const options = writing(session, target, 'kubectl-client-side-apply');
  const wanted = withLastApplied(manifest);

  const update = async (live: JsonObject): Promise<JsonObject> => {
    if (flags.dryRun === 'client') return live;
    const last = lastAppliedOf(live) ?? {};
    const rules = dependsOnRules(wanted, live)
      ? await fetchMergeRules(client, target.resource, signal)
      : plainRules;
    const patch = threeWayPatch({ last, wanted, live }, rules);
    if (isEmpty(patch)) return live;
    return client.patch(target, rules === plainRules ? 'merge' : 'strategic', patch, options);
  };
  return readThenWrite(
    () => find(session, target),
    (live) => (live === undefined ? create(session, target, asNew(wanted), options) : update(live)),
  );
}

/** A null asks for a field to be absent, in a new object as in an old one. */
function asNew(wanted: JsonObject): JsonObject {
  const object = withoutNulls(wanted);
  return isJsonObject(object) ? object : wanted;
}

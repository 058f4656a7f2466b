import { metadataOf, withoutNulls, type JsonObject, type KubeObject } from '@belay/core';
import { describeTarget, type Target } from '@belay/kube';
import { find } from '../locate.ts';
import { upgradeManagedFields } from '../merge/managed-fields.ts';
import { lastAppliedOf, withLastApplied } from '../merge/last-applied.ts';
import { fetchMergeRules } from '../merge/openapi.ts';
import { plainRules } from '../merge/rules.ts';
import { dependsOnRules, isEmpty, threeWayPatch } from '../merge/three-way.ts';
import { writeOptions, type StepSession } from '../session.ts';
import { create } from './create.ts';
import { readThenWrite } from './read-then-write.ts';

export async function apply(session: StepSession, target: Target, manifest: JsonObject): Promise<JsonObject> {
  const send = session.flags.serverSide ? applyServerSide : applyClientSide;
  const object = await send(session, target, manifest);
  if (metadataOf(object).deletionTimestamp !== undefined)
    session.onWarning(`${describeTarget(target)}: it is being deleted, so what was applied will not last.`);
  return object;
}

function applyServerSide(session: StepSession, target: Target, manifest: JsonObject): Promise<JsonObject> {
  const { client, flags } = session;
  const { fieldManager = 'kubectl', forceConflicts = false } = flags;
  const options = writeOptions(session, target, 'kubectl', { force: String(forceConflicts) });
  const send = (): Promise<KubeObject> => client.patch(target, 'apply', manifest, options);
  if ((flags.dryRun ?? flags.subresource) !== undefined) return send();

  return readThenWrite(send, async (applied) => {
    const managedFields = upgradeManagedFields(applied, fieldManager);
    if (managedFields === undefined) return applied;
    const metadata = { managedFields, resourceVersion: applied.metadata.resourceVersion };
    await client.patch(target, 'merge', { metadata }, writeOptions(session, target, 'kubectl'));
    return send();
  });
}

function applyClientSide(session: StepSession, target: Target, manifest: JsonObject): Promise<JsonObject> {
  const { client, flags, signal } = session;
  const options = writeOptions(session, target, 'kubectl-client-side-apply');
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
    // A null asks for a field to be absent, in a new object as in an old one.
    (live) => (live === undefined ? create(session, target, withoutNulls(wanted), options) : update(live)),
  );
}

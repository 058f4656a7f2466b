// Asks the API server what Helm's write would make of an object.
import { annotationOf, objectAt, type JsonObject } from '@belay/core';
import { ApiError, type Target } from '@belay/kube';
import { dryRunApply, dryRunAsHelm, ownedBy } from '../live/helm-dry-run.ts';
import type { LiveObject } from '../live/objects.ts';
import { asStored } from '../manifests/resemblance.ts';
import { mergePatch } from '../manifests/tree.ts';
import type { Rehearsal } from '../preview/rehearsal.ts';
import { fieldSetsOf, mergeThreeWay } from './three-way.ts';

export interface Prediction {
  /** The object afterwards. If the server gave no answer, it lacks new defaults. */
  readonly after: JsonObject;
  /** The server's words, which may quote a value. */
  readonly refusal?: string | undefined;
}

/** `start` is the live object with its drift undone, and `old` what the deployed revision declares. */
export async function predictUpdate(
  rehearsal: Rehearsal,
  { target, live, declared }: LiveObject,
  start: JsonObject,
  old: JsonObject | undefined,
): Promise<Prediction> {
  const { upgrade, scope } = rehearsal;
  if (replacesObjects(rehearsal)) return predictReplacement(rehearsal, { target, live, declared });
  const before = old && asStored(ownedBy(upgrade.release, old));
  const merged = mergeThreeWay(
    start,
    before,
    asStored(ownedBy(upgrade.release, declared)),
    fieldSetsOf(live),
  );
  const attempt = (write: () => Promise<JsonObject>): Promise<Prediction> =>
    predict(rehearsal, merged, write);
  if (!appliesServerSide(rehearsal)) {
    const patch = mergePatch(asStored(live), merged);
    return attempt(() => scope.client.patch(target, 'merge', patch, dryRunAsHelm(scope)));
  }
  const force = upgrade.flags.isOn('force-conflicts');
  const first = await attempt(() => dryRunApply(scope, upgrade.release, { target, declared }, force));
  if (!first.refusal?.includes('Apply failed with')) return first;
  const forced = await attempt(() => dryRunApply(scope, upgrade.release, { target, declared }, true));
  return { ...forced, refusal: forced.refusal ?? `${first.refusal}. Add --force-conflicts to take it over` };
}

/** Whether Helm sends each object whole, as under `--force`, so that what others have added is lost. */
export function replacesObjects({ upgrade: { flags } }: Rehearsal): boolean {
  return flags.isOn('force') || flags.isOn('force-replace');
}

function predictReplacement(
  rehearsal: Rehearsal,
  { target, live, declared }: Omit<LiveObject, 'identity'>,
): Promise<Prediction> {
  const wanted = ownedBy(rehearsal.upgrade.release, declared);
  // The Deployment controller writes this back at once.
  const revision = 'deployment.kubernetes.io/revision';
  const annotations = {
    ...objectAt(wanted, 'metadata', 'annotations'),
    [revision]: annotationOf(live, revision),
  };
  const body = {
    ...wanted,
    metadata: { ...objectAt(wanted.metadata), annotations, resourceVersion: live.metadata.resourceVersion },
  };
  return predict(rehearsal, asStored(body), () =>
    rehearsal.scope.client.replace(target, body, dryRunAsHelm(rehearsal.scope)),
  );
}

/** Why the server would refuse to create the object, if it would. */
export async function predictCreation(
  rehearsal: Rehearsal,
  target: Target,
  declared: JsonObject,
): Promise<string | undefined> {
  const { scope, upgrade } = rehearsal;
  const create = (): Promise<JsonObject> =>
    appliesServerSide(rehearsal)
      ? dryRunApply(scope, upgrade.release, { target, declared })
      : scope.client.create(target, declared, dryRunAsHelm(scope));
  const { refusal } = await predict(rehearsal, declared, create);
  // It may refer to an object that the same upgrade creates, as a Pod does to its service account.
  return refusal === undefined || /not found|already allocated/.test(refusal) ? undefined : refusal;
}

/** How the warning begins when the user may read a release's objects, but not write them. */
export const readOnlyWarning = 'you may not write these objects';

async function predict(
  { scope }: Rehearsal,
  fallback: JsonObject,
  write: () => Promise<JsonObject>,
): Promise<Prediction> {
  try {
    return { after: asStored(await write()) };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const reason = error.reason.replace(/^Error from server \(.*?\): /, '');
    const mayOnlyRead = /cannot (patch|create|update) resource/.test(reason);
    if (!mayOnlyRead && !/does not support dry run/.test(reason)) return { after: fallback, refusal: reason };
    const cause = mayOnlyRead ? readOnlyWarning : 'a webhook takes no dry run';
    scope.calls.onWarning?.(`${cause}, so the API server has not checked every change`);
    return { after: fallback };
  }
}

function appliesServerSide(rehearsal: Rehearsal): boolean {
  const {
    upgrade: { flags, version },
    base,
  } = rehearsal;
  const isAllowed =
    version.major === 4 && !replacesObjects(rehearsal) && flags.value('server-side') !== 'false';
  // When a release changes to server-side apply, Helm first takes over its own client-side fields.
  return isAllowed && (base?.applyMethod ?? 'ssa') === 'ssa';
}

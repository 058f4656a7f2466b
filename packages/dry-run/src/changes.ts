// A step's writes as diffs that are safe to show.
import {
  hasUnknownText,
  metadataOf,
  objectAt,
  replaceUnknown,
  sameJson,
  type JsonObject,
  type KubeObject,
} from '@belay/core';
import { changesBetween, holdsData, isSecret, secretsHider, type Difference } from '@belay/helm-recovery';
import { createdBy, describeTarget } from '@belay/kube';
import type { PlannedWrite } from '@belay/resource-step/dry-run';
import type { Prediction } from './prediction.ts';

export interface PredictedChange extends Pick<
  Difference,
  'object' | 'action' | 'holdsData' | 'hook' | 'note' | 'diff'
> {
  /** Whether a real run makes it as it is shown, apart from the values that are shown as unknown. */
  readonly known: boolean;
  /** Why the API server has not checked it, if it has not. */
  readonly unchecked?: string | undefined;
}

/** The Secrets of every step, since one step may use what another has read or written. */
export function secretsIn(predictions: Iterable<Prediction>, values: readonly string[]): JsonObject[] {
  const written = [...predictions].flatMap(({ writes = [] }) =>
    writes.flatMap(({ before, after }) => [before, after]),
  );
  const read = { apiVersion: 'v1', kind: 'Secret', stringData: Object.fromEntries(values.entries()) };
  return [...written.filter((object) => object !== undefined).filter(isSecret), read];
}

export async function changesOf(
  { writes = [], differences = [], unchecked }: Prediction,
  { isSure, secrets }: { readonly isSure: boolean; readonly secrets: readonly JsonObject[] },
): Promise<PredictedChange[]> {
  // Helm's diff knows only the release's own Secrets.
  const hide = differences.length > 0 ? await secretsHider(secrets) : (text: string): string => text;
  const changes: PredictedChange[] = differences.map(
    ({ object, action, holdsData: hasData, hook, note, diff, cause }) => ({
      object,
      action,
      holdsData: hasData,
      hook,
      note: note ?? (cause === 'drift' ? 'drift' : undefined),
      diff: diff.map(hide),
      known: isSure,
      unchecked,
    }),
  );
  for (const write of writes) changes.push(...(await changeOf(write, isSure, secrets)));
  return changes.map((change) => ({
    ...change,
    object: replaceUnknown(change.object),
    unchecked: change.unchecked && replaceUnknown(change.unchecked),
    diff: change.diff.map((line) => replaceUnknown(line)),
  }));
}

async function changeOf(
  { target, before, after, unchecked }: PlannedWrite,
  isSure: boolean,
  secrets: readonly JsonObject[],
): Promise<PredictedChange[]> {
  // An object's status is for its controller, unless the step writes it.
  const hasStatus = before !== undefined && after !== undefined && !sameJson(before.status, after.status);
  const [from, to] = [before, after].map((object) => (object ? [shown(object, hasStatus)] : []));
  const [change] = await changesBetween(from ?? [], to ?? [], '', { secrets });
  if (change === undefined && unchecked === undefined) return [];
  const object = describeTarget(target) + (target.subresource ? ` (${target.subresource})` : '');
  const action = before === undefined ? 'add' : after === undefined ? 'remove' : 'change';
  const known = isSure && change !== undefined && !hasUnknownText(object);
  return [
    {
      object,
      action,
      holdsData: action === 'remove' && holdsData(target.resource),
      known,
      unchecked,
      diff: change?.diff ?? [],
    },
  ];
}

/** Without what the server and Belay keep for themselves. */
function shown(object: KubeObject, hasStatus: boolean): JsonObject {
  const { name, namespace } = metadataOf(object);
  const { labels, annotations, finalizers, ownerReferences } = objectAt(object, 'metadata') ?? {};
  const own = Object.entries(objectAt(annotations) ?? {}).filter(
    ([key]) => key !== createdBy && !key.endsWith('/last-applied-configuration'),
  );
  const metadata = {
    name,
    namespace,
    labels,
    annotations: own.length > 0 ? Object.fromEntries(own) : undefined,
    finalizers,
    ownerReferences,
  };
  return { ...object, metadata, status: hasStatus ? object.status : undefined };
}

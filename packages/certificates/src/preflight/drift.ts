// What an upgrade would undo in live objects that someone has changed since they were deployed.
import {
  BelayError,
  entriesOf,
  isJsonObject,
  objectAt,
  sameJson,
  valueAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import { isHook } from '@belay/helm-recovery';
import { hasStatus } from '@belay/kube';
import { fewAtATime } from '@belay/plan-components';
import { isCarrier } from '../cluster/objects.ts';
import type { Site } from '../cluster/session.ts';
import { carries } from '../x509/embedded.ts';
import { changesOtherwise, type Comparison, type Material, type Objects } from './other-changes.ts';

export interface Drift {
  readonly id: string;
  /** Undefined for one that has been deleted. */
  readonly live: JsonObject | undefined;
  readonly restored: JsonObject;
}

/** How many objects are looked at together. */
const width = 8;

/** `unrotated` are the manifests that may be live: the deployed revision's first, then those of later attempts. */
export async function findDrift(
  site: Site,
  { unrotated, rotated }: Omit<Comparison<Objects>, 'actual'>,
  { namespace, material }: { readonly namespace: string; readonly material: readonly Material[] },
): Promise<Drift[]> {
  const driftOf = async ([id, deployed]: [string, JsonObject]): Promise<Drift[]> => {
    const next = rotated.get(id);
    if (next === undefined || isHook(deployed)) return [];
    const found = await site.findLive(deployed, namespace);
    if (found === undefined) {
      // A finished Job may have been collected, and a Secret that is gone needs its certificate most of all.
      const isExcused =
        next.kind === 'Job' || (isCarrier(next) && material.some(({ pem }) => carries(next, pem)));
      return isExcused ? [] : [{ id, live: undefined, restored: deployed }];
    }
    const apply = (object: JsonObject): Promise<JsonObject> => applied(site, object, found, namespace);
    const [live, restored] = [essenceOf(found), await apply(deployed)];
    if (sameJson(live, restored)) return [];
    const attempted = await Promise.all(
      unrotated
        .slice(1)
        .map((objects) => objects.get(id))
        .filter((object) => object !== undefined)
        .map(apply),
    );
    const comparison = { actual: live, unrotated: [restored, ...attempted], rotated: await apply(next) };
    return changesOtherwise(comparison, material) ? [{ id, live, restored }] : [];
  };
  return (await fewAtATime([...(unrotated[0] ?? [])], driftOf, width)).flat();
}

/** The live object with a manifest's fields over it. The server does this, so that its defaults and forms do not count. */
async function applied(
  site: Site,
  object: JsonObject,
  live: JsonObject,
  namespace: string,
): Promise<JsonObject> {
  const target = await site.targetOf(object, namespace);
  const query = { fieldManager: 'belay-certs', force: 'true', dryRun: 'All' };
  try {
    // Once, since a webhook whose certificate has expired fails every time.
    const calls = { query, once: true, signal: site.signal };
    return essenceOf(target ? await site.cluster.client.patch(target, 'apply', object, calls) : live);
  } catch (error) {
    site.signal?.throwIfAborted();
    if (!hasStatus(error, 400, 403, 409, 422, 500) && BelayError.from(error).code !== 'Unreachable')
      throw error;
    return essenceOf(overlaid(live, object));
  }
}

/** For an object that the server will not try. It changes only texts, numbers and switches that both have. */
function overlaid(live: JsonObject, object: JsonObject): JsonObject {
  const over = (held: Json | undefined, wanted: Json | undefined): Json | undefined => {
    if (isJsonObject(held) && isJsonObject(wanted)) return overlaid(held, wanted);
    if (Array.isArray(held) && Array.isArray(wanted) && held.length === wanted.length)
      return held.map((item, index) => over(item, wanted[index]) ?? item);
    return wanted && typeof wanted !== 'object' && typeof held === typeof wanted ? wanted : held;
  };
  // The server rewrites quantities, as 0.5 to 500m.
  return Object.fromEntries(
    entriesOf(live).map(([key, held]) => [
      key,
      key === 'resources' ? held : over(held, valueAt(object, key)),
    ]),
  );
}

/** Without what the server, its controllers and Helm keep for themselves. */
export function essenceOf(object: JsonObject): JsonObject {
  const { name, namespace } = objectAt(object, 'metadata') ?? {};
  const labels = { ...objectAt(object, 'metadata', 'labels'), 'app.kubernetes.io/managed-by': undefined };
  const annotations = {
    ...objectAt(object, 'metadata', 'annotations'),
    'kubectl.kubernetes.io/last-applied-configuration': undefined,
    'deprecated.daemonset.template.generation': undefined,
  };
  const aggregated = object.aggregationRule ? { rules: undefined } : {};
  return { ...object, ...aggregated, metadata: { name, namespace, labels, annotations }, status: undefined };
}

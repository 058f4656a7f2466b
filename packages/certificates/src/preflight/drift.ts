// Finds the changes made to live objects since they were deployed, which a rotation's upgrade would undo.
import {
  BelayError,
  entriesOf,
  isJsonObject,
  mapConcurrently,
  sameJson,
  valueAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import { isHook, targetOf } from '@belay/helm-recovery';
import { hasStatus } from '@belay/kube';
import { isSecretOrConfigMap, withoutServerFields } from '../cluster/objects.ts';
import type { ClusterSession } from '../cluster/session.ts';
import { containsPem } from '../x509/embedded.ts';
import { hasOtherChange, type DeliveredPem, type RenderComparison } from './other-changes.ts';
import type { ObjectIndex } from './rendered-objects.ts';

/** `before` or `after` is undefined where the object does not exist. */
export type ObjectChange = readonly [id: string, before: JsonObject | undefined, after?: JsonObject];

const concurrency = 8;

/** `unrotated` are the manifests that may be live: the deployed revision's first, then those of later attempts. */
export async function findLiveDrift(
  session: ClusterSession,
  namespace: string,
  { unrotated: [manifest, ...attempts], rotated }: Omit<RenderComparison<ObjectIndex>, 'actual'>,
  delivered: readonly DeliveredPem[],
): Promise<ObjectChange[]> {
  const driftOf = async ([id, deployed]: [string, JsonObject]): Promise<ObjectChange[]> => {
    const next = rotated.get(id);
    if (next === undefined || isHook(deployed)) return [];
    const found = await session.findLive(deployed, namespace);
    if (found === undefined) {
      // A finished Job may have been garbage-collected, and a missing Secret should get its certificate back.
      const holdsPem = isSecretOrConfigMap(next) && delivered.some(({ pem }) => containsPem(next, pem));
      return next.kind === 'Job' || holdsPem ? [] : [[id, undefined, deployed]];
    }
    const apply = (object: JsonObject): Promise<JsonObject> => dryRunApply(session, namespace, object, found);
    const [live, restored] = [withoutServerFields(found), await apply(deployed)];
    if (sameJson(live, restored)) return [];
    const versions = attempts.map((objects) => objects.get(id)).filter((object) => object !== undefined);
    const attempted = await Promise.all(versions.map(apply));
    const comparison = { actual: live, unrotated: [restored, ...attempted], rotated: await apply(next) };
    return hasOtherChange(comparison, delivered) ? [[id, live, restored]] : [];
  };
  return (await mapConcurrently(manifest ?? [], concurrency, driftOf)).flat();
}

/** The live object with a manifest applied. The server computes it, so that its defaults do not count as drift. */
async function dryRunApply(
  session: ClusterSession,
  namespace: string,
  object: JsonObject,
  live: JsonObject,
): Promise<JsonObject> {
  const { client } = session;
  const target = await session.request((calls) => targetOf({ client, namespace, calls }, object));
  const query = { fieldManager: 'belay-certs', force: 'true', dryRun: 'All' };
  try {
    // No retries, since a webhook whose certificate has expired fails every time.
    const calls = { query, once: true, signal: session.signal };
    return withoutServerFields(target ? await client.patch(target, 'apply', object, calls) : live);
  } catch (error) {
    session.signal?.throwIfAborted();
    if (!hasStatus(error, 400, 403, 409, 422, 500) && BelayError.from(error).code !== 'Unreachable')
      throw error;
    return withoutServerFields(applyLocally(live, object));
  }
}

/** The fallback when the server refuses a dry run. It changes only the scalars that both objects have. */
function applyLocally(live: JsonObject, object: JsonObject): JsonObject {
  const apply = (held: Json | undefined, wanted: Json | undefined): Json | undefined => {
    if (isJsonObject(held) && isJsonObject(wanted)) return applyLocally(held, wanted);
    if (Array.isArray(held) && Array.isArray(wanted) && held.length === wanted.length)
      return held.map((item, index) => apply(item, wanted[index]) ?? item);
    return wanted && typeof wanted !== 'object' && typeof held === typeof wanted ? wanted : held;
  };
  // `resources` is skipped because the server rewrites quantities, such as 0.5 to 500m.
  const changed = entriesOf(live).map(([key, held]) => [key, apply(held, valueAt(object, key))] as const);
  return { ...Object.fromEntries(changed), resources: live.resources };
}

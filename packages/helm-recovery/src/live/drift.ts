// Compares a revision's objects with the cluster's.
import {
  BelayError,
  entriesOf,
  isJsonObject,
  listAt,
  objectAt,
  sameJson,
  textAt,
  valueAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import { ApiError } from '@belay/kube';
import { apiOf, identityOf, isCustom, objectsIn } from '../manifests/manifest.ts';
import { asStored, resembles } from '../manifests/resemblance.ts';
import { applyMethodOf, manifestOf, type Revision } from '../records/revision.ts';
import { findLive, patchLive, type LiveObject, type RequestScope } from './objects.ts';

export interface Drift {
  readonly identity: string;
  /** Undefined for an object that is gone. */
  readonly found: LiveObject | undefined;
  /** With what the manifest sets put back, if the server would say; otherwise as the manifest has it. */
  readonly repaired: JsonObject;
  readonly exact: boolean;
}

/** The objects that are gone, or in which someone has changed what the manifest sets. Writes nothing. */
export async function findDrift(scope: RequestScope, revision: Revision): Promise<Drift[]> {
  // A finished Job may have been collected.
  const lasting = objectsIn(manifestOf(revision), ({ kind }) => kind !== 'Job');
  const compare = (declared: JsonObject): Promise<Drift[]> =>
    driftOf(scope, declared).catch((error: unknown) => {
      // Nothing can be learnt there, and no upgrade could write there either.
      if (error instanceof BelayError && error.code === 'GroupUnavailable') return [];
      throw error;
    });
  return (await Promise.all(lasting.map(compare))).flat();
}

async function driftOf(scope: RequestScope, declared: JsonObject): Promise<Drift[]> {
  const identity = identityOf(declared, scope.namespace);
  const found = await findLive(scope, declared);
  if (found === undefined || textAt(found.live, 'metadata', 'deletionTimestamp'))
    return [{ identity, found: undefined, repaired: declared, exact: false }];
  const { target, live } = found;
  const { labels, annotations } = objectAt(declared, 'metadata') ?? {};
  // Helm sets this label whatever the chart says.
  const own = { ...objectAt(labels), 'app.kubernetes.io/managed-by': undefined };
  const wanted = {
    ...withoutInjected(declared),
    status: undefined,
    metadata: { name: target.name, labels: own, annotations: annotations ?? undefined },
  };
  try {
    // The server fills in defaults and merges lists, so that only a real difference shows.
    const query = { fieldManager: 'belay', force: 'true', dryRun: 'All' };
    const applied = await scope.client.patch(target, 'apply', wanted, {
      signal: scope.calls.signal,
      onRetry: scope.calls.onRetry,
      query,
    });
    const repaired = asStored(withoutAddedRules(applied, declared));
    return sameJson(asStored(live), repaired) ? [] : [{ identity, found, repaired, exact: true }];
  } catch (error) {
    // The user may only read, or the object has what only a client-side apply lets through.
    if (!(error instanceof ApiError)) throw error;
    return resembles(asStored(live), asStored(wanted))
      ? []
      : [{ identity, found, repaired: declared, exact: false }];
  }
}

/** Charts leave these empty for a controller to fill in. */
function withoutInjected(object: JsonObject): JsonObject {
  const strip = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(strip);
    if (!isJsonObject(value)) return value;
    const kept = entriesOf(value).filter(
      ([key, item]) => key !== 'caBundle' || !/^(Cg==|\s*)$/.test(textAt(item) ?? ''),
    );
    return Object.fromEntries(kept.map(([key, item]) => [key, strip(item)]));
  };
  return { ...objectAt(strip(object)), ...(object.aggregationRule && { rules: undefined }) };
}

/** A NetworkPolicy denies by having no rules, so there an added field is a change. */
function withoutAddedRules(applied: JsonObject, declared: JsonObject): JsonObject {
  if (declared.kind !== 'NetworkPolicy') return applied;
  const rules = (direction: string): Json | undefined =>
    listAt(declared, 'spec', direction).length > 0 ? valueAt(applied, 'spec', direction) : undefined;
  return {
    ...applied,
    spec: { ...objectAt(applied, 'spec'), ingress: rules('ingress'), egress: rules('egress') },
  };
}

/**
 * Repairs what Helm would not, and resolves to those objects' names. Helm removes nothing that it did not set, such
 * as a key added to a selector. And a client-side apply patches a custom resource without a look at the cluster.
 */
export async function repairDrift(
  scope: RequestScope,
  revision: Revision,
  drift: readonly Drift[],
): Promise<string[]> {
  const names: string[] = [];
  for (const { identity, found, repaired, exact } of drift) {
    if (found === undefined || !exact) continue;
    const live = asStored(found.live);
    const isOursToSet = isCustom(apiOf(live)) && applyMethodOf(revision) !== 'ssa';
    const wanted = isOursToSet ? repaired : withKeysOf(repaired, live);
    if (sameJson(live, wanted)) continue;
    await patchLive(scope, { ...found, live }, wanted);
    names.push(identity);
  }
  return names;
}

/** The live values, of the keys that `repaired` has too. */
function withKeysOf(repaired: JsonObject, live: JsonObject): JsonObject {
  return Object.fromEntries(
    entriesOf(live).flatMap(([key, value]) => {
      const wanted = repaired[key];
      if (wanted === undefined) return [];
      return [[key, isJsonObject(value) && isJsonObject(wanted) ? withKeysOf(wanted, value) : value]];
    }),
  );
}

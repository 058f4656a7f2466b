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
import { mapLeaves } from '../manifests/tree.ts';
import type { Revision } from '../records/revision.ts';
import { findLive, forcedApply, type LiveObject, type RequestScope } from './objects.ts';

export interface Drift {
  readonly identity: string;
  /** Undefined for an object that is gone. */
  readonly found: LiveObject | undefined;
  /** The object with what the manifest sets put back. */
  readonly repaired: JsonObject;
  /** Whether `repaired` is from the server's dry run. If not, it is only what the manifest has. */
  readonly exact: boolean;
}

/** The objects that are gone, or in which someone has changed what the manifest sets. Writes nothing. */
export async function findDrift(scope: RequestScope, revision: Revision): Promise<Drift[]> {
  // A finished Job may have been collected.
  const lasting = objectsIn(revision.manifest, ({ kind }) => kind !== 'Job');
  const compare = (declared: JsonObject): Promise<Drift[]> =>
    driftOf(scope, declared).catch((error: unknown) => {
      // Its API group is down, so no upgrade could repair it either.
      if (error instanceof BelayError && error.code === 'GroupUnavailable') return [];
      throw error;
    });
  return (await Promise.all(lasting.map(compare))).flat();
}

async function driftOf(scope: RequestScope, declared: JsonObject): Promise<Drift[]> {
  const identity = identityOf(declared, scope.namespace);
  const found = await findLive(scope, declared);
  if (found === undefined || found.live.metadata.deletionTimestamp)
    return [{ identity, found: undefined, repaired: declared, exact: false }];
  const { target, live } = found;
  const wanted = declaredFields(declared);
  try {
    // The server fills in defaults and merges lists, so that only a real difference shows.
    const query = { ...forcedApply, dryRun: 'All' };
    const applied = await scope.client.patch(target, 'apply', wanted, {
      ...scope.calls,
      onWarning: undefined,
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

/** The part of a manifest's object that the chart decides. Helm and controllers fill in the rest. */
export function declaredFields(declared: JsonObject): JsonObject {
  const { name, labels, annotations } = objectAt(declared.metadata) ?? {};
  const isEmptyCaBundle = (leaf: Json, key: unknown): boolean =>
    key === 'caBundle' && /^(Cg==|\s*)$/.test(textAt(leaf) ?? '');
  // Helm sets this label whatever the chart says.
  const own = { ...objectAt(labels), 'app.kubernetes.io/managed-by': undefined };
  return {
    ...mapLeaves(declared, (leaf, path) => (isEmptyCaBundle(leaf, path.at(-1)) ? undefined : leaf)),
    ...(declared.aggregationRule && { rules: undefined }),
    status: undefined,
    metadata: { name, labels: own, annotations: annotations ?? undefined },
  };
}

/** A NetworkPolicy denies by having no rules, so there an added field is a change. */
export function withoutAddedRules(applied: JsonObject, declared: JsonObject): JsonObject {
  if (declared.kind !== 'NetworkPolicy') return applied;
  const rules = (direction: string): Json | undefined =>
    listAt(declared, 'spec', direction).length > 0 ? valueAt(applied, 'spec', direction) : undefined;
  return {
    ...applied,
    spec: { ...objectAt(applied, 'spec'), ingress: rules('ingress'), egress: rules('egress') },
  };
}

/**
 * The object as Belay has to make it, because an upgrade would not; undefined if Helm repairs it all. Helm removes
 * nothing that it did not set, such as a key added to a selector. And a client-side apply patches a custom resource
 * without reading it.
 */
export function repairBeyondHelm(
  { found, repaired, exact }: Drift,
  applyMethod: string,
): JsonObject | undefined {
  if (found === undefined || !exact) return undefined;
  const live = asStored(found.live);
  const wanted = isCustom(apiOf(live)) && applyMethod !== 'ssa' ? repaired : withKeysOf(repaired, live);
  return sameJson(live, wanted) ? undefined : wanted;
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

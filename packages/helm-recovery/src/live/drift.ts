// Compares a revision's objects with the cluster's.
import {
  listAt,
  mapConcurrently,
  objectAt,
  sameJson,
  textAt,
  valueAt,
  type Json,
  type JsonObject,
  type KubeObject,
} from '@belay/core';
import { ApiError } from '@belay/kube';
import { ignoreCode } from '../cluster/ignore.ts';
import { apiOf, identityOf, isCustom, objectsIn } from '../manifests/manifest.ts';
import { asStored, resembles } from '../manifests/resemblance.ts';
import { mapLeaves, withKeysOf } from '../manifests/tree.ts';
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

/** Each takes a connection, and a TLS handshake costs more than a read. */
export const readsAtOnce = 6;

/** The objects that are gone, or in which someone has changed what the manifest sets. Writes nothing. */
export async function findDrift(scope: RequestScope, revision: Revision): Promise<Drift[]> {
  // A finished Job may have been collected.
  const lasting = objectsIn(revision.manifest, ({ kind }) => kind !== 'Job');
  // If an object's API group is down, no upgrade could repair it either.
  const drift = await mapConcurrently(lasting, readsAtOnce, (declared) =>
    driftOf(scope, declared).catch(ignoreCode('GroupUnavailable')),
  );
  return drift.filter((found) => found !== undefined);
}

async function driftOf(scope: RequestScope, declared: JsonObject): Promise<Drift | undefined> {
  const found = await findLive(scope, declared);
  const inexact = {
    identity: identityOf(declared, scope.namespace),
    found,
    repaired: declared,
    exact: false,
  };
  if (found === undefined || found.live.metadata.deletionTimestamp) return { ...inexact, found: undefined };
  const live = asStored(found.live);
  const wanted = declaredFields(declared);
  const isAsDeclared = resembles(live, asStored(wanted));
  if (isAsDeclared && isWrittenByHelmAlone(found.live)) return undefined;
  try {
    // The server fills in defaults and merges lists, so that only a real difference shows.
    const options = { ...scope.calls, onWarning: undefined, query: { ...forcedApply, dryRun: 'All' } };
    const applied = await scope.client.patch(found.target, 'apply', wanted, options);
    const repaired = asStored(withoutAddedRules(applied, declared));
    return sameJson(live, repaired) ? undefined : { ...inexact, repaired, exact: true };
  } catch (error) {
    // The user may only read, or the object has what only a client-side apply lets through.
    if (!(error instanceof ApiError)) throw error;
    return isAsDeclared ? undefined : inexact;
  }
}

/** Whoever adds a field becomes one of the object's managers. */
function isWrittenByHelmAlone({ metadata: { managedFields = [] } }: KubeObject): boolean {
  const writers = managedFields.filter(({ subresource }) => subresource !== 'status');
  return writers.length > 0 && writers.every(({ manager }) => manager === 'helm');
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
  const spec = { ...objectAt(applied.spec), ingress: rules('ingress'), egress: rules('egress') };
  return { ...applied, spec };
}

/**
 * The object as Belay has to make it, because an upgrade would not; undefined if Helm repairs it all. Helm removes
 * nothing that it did not set, such as a key added to a selector. And a client-side apply patches a custom resource
 * without reading it.
 */
export function repairBeyondHelm(drift: Drift, applyMethod: string): JsonObject | undefined {
  const { found, repaired, exact } = drift;
  if (found === undefined || !exact) return undefined;
  const live = asStored(found.live);
  const wanted = isCustom(apiOf(live)) && applyMethod !== 'ssa' ? repaired : withKeysOf(repaired, live);
  return sameJson(live, wanted) ? undefined : wanted;
}

// Compares a revision's objects with the cluster's.
import { BelayError, objectAt, sameJson, textAt, type JsonObject } from '@belay/core';
import { ApiError } from '@belay/kube';
import { apiOf, identityOf, isCustom, objectsIn } from '../records/manifest.ts';
import { asStored, resembles } from '../records/resemblance.ts';
import { applyMethodOf, manifestOf, type Revision } from '../records/revision.ts';
import { findLive, patchLive, type LiveObject, type Site } from './live.ts';

export interface Drift {
  readonly identity: string;
  /** Undefined for an object that is gone. */
  readonly found: LiveObject | undefined;
  /** With what the manifest sets put back, if the server would say; otherwise as the manifest has it. */
  readonly repaired: JsonObject;
  readonly exact: boolean;
}

/** The objects that are gone, or in which someone has changed what the manifest sets. Writes nothing. */
export async function findDrift(site: Site, revision: Revision): Promise<Drift[]> {
  // A finished Job may have been collected.
  const lasting = objectsIn(manifestOf(revision), ({ kind }) => kind !== 'Job');
  const compare = (declared: JsonObject): Promise<Drift[]> =>
    driftOf(site, declared).catch((error: unknown) => {
      // Nothing can be learnt there, and no upgrade could write there either.
      if (error instanceof BelayError && error.code === 'GroupUnavailable') return [];
      throw error;
    });
  return (await Promise.all(lasting.map(compare))).flat();
}

async function driftOf(site: Site, declared: JsonObject): Promise<Drift[]> {
  const identity = identityOf(declared, site.namespace);
  const found = await findLive(site, declared);
  if (found === undefined || textAt(found.live, 'metadata', 'deletionTimestamp'))
    return [{ identity, found: undefined, repaired: declared, exact: false }];
  const { target, live } = found;
  const { labels, annotations } = objectAt(declared, 'metadata') ?? {};
  // Helm sets this label whatever the chart says.
  const own = { ...objectAt(labels), 'app.kubernetes.io/managed-by': undefined };
  const wanted = {
    ...declared,
    status: undefined,
    metadata: { name: target.name, labels: own, annotations: annotations ?? undefined },
  };
  try {
    // The server fills in defaults and merges lists, so that only a real difference shows.
    const query = { fieldManager: 'belay', force: 'true', dryRun: 'All' };
    const applied = await site.client.patch(target, 'apply', wanted, {
      signal: site.calls.signal,
      onRetry: site.calls.onRetry,
      query,
    });
    const metadata = { ...objectAt(live, 'metadata'), ...objectAt(asStored(applied), 'metadata') };
    const repaired = { ...applied, status: live.status, metadata };
    return sameJson(asStored(live), asStored(applied)) ? [] : [{ identity, found, repaired, exact: true }];
  } catch (error) {
    // The user may only read, or the object has what only a client-side apply lets through.
    if (!(error instanceof ApiError)) throw error;
    return resembles(asStored(live), asStored(wanted))
      ? []
      : [{ identity, found, repaired: declared, exact: false }];
  }
}

/**
 * A client-side apply patches a custom resource from manifest to manifest, without a look at the cluster, so Helm
 * would leave these as they are. Resolves to their names.
 */
export async function repairCustomResources(
  site: Site,
  revision: Revision,
  drift: readonly Drift[],
): Promise<string[]> {
  if (applyMethodOf(revision) === 'ssa') return [];
  const repaired: string[] = [];
  for (const { identity, found, repaired: wanted, exact } of drift) {
    if (found === undefined || !exact || !isCustom(apiOf(wanted))) continue;
    await patchLive(site, { ...found, live: asStored(found.live) }, asStored(wanted));
    repaired.push(identity);
  }
  return repaired;
}

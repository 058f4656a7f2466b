import { BelayError, sleep, unlessAborted, type Json } from '@belay/core';
import { readResourceList, readRoot, rootAccept, type Offer } from './documents.ts';
import { findCategory, findType, groupUnavailable, unknownKind, unknownType } from './lookup.ts';
import { groupVersionPath } from './path.ts';
import { groupVersionOf, type ApiResource, type GroupVersion } from './resource.ts';
import { SharedRead } from './shared-read.ts';

/** A GET of `path` with this Accept header. It rejects only when the server gave no answer to act on. */
export type DiscoveryFetch = (path: string, accept: string) => Promise<{ status: number; body: Json }>;

export interface LookupOptions {
  readonly signal?: AbortSignal | undefined;
  /** How long a miss is asked again, in milliseconds: a new CRD can take 5 s to be served. Default 6000. */
  readonly patience?: number | undefined;
}

/** What a cluster serves, read when first needed and again on a miss. Nothing is ever guessed. */
export class Discovery {
  readonly #fetch: DiscoveryFetch;
  readonly #versions = new Map<string, SharedRead<Offer>>();
  #catalogue = this.#newCatalogue();

  constructor(fetch: DiscoveryFetch) {
    this.#fetch = fetch;
  }

  /** The resource of a manifest's `apiVersion` and `kind`. It needs that one group and no other. */
  async resolveKind(apiVersion: string, kind: string, options: LookupOptions = {}): Promise<ApiResource> {
    const read = this.#version(groupVersionOf(apiVersion));
    const { source: offer, found } = await search(read, options, ({ resources }) =>
      resources.find((resource) => resource.kind === kind),
    );
    if (found !== undefined) return found;
    if (!offer.available) throw groupUnavailable(offer);
    throw unknownKind(await unlessAborted(this.#catalogue.get(true), options.signal), apiVersion, kind);
  }

  /** The resource of a name as kubectl takes it: `pods`, `Pod`, `po`, `deploy.apps`, `jobs.v1.batch`. */
  async resolveType(type: string, options: LookupOptions = {}): Promise<ApiResource> {
    const { source, found } = await search(this.#catalogue, options, (offers) => findType(offers, type));
    if (found === undefined) throw unknownType(source, type);
    return found;
  }

  /** As `resolveType`, for a comma-separated list that may name categories: `all,secrets`. */
  async resolveTypes(types: string, options: LookupOptions = {}): Promise<ApiResource[]> {
    const resources = new Map<string, ApiResource>();
    for (const type of types.split(',')) {
      const kept = await unlessAborted(this.#catalogue.get(false), options.signal);
      // A category has no miss to tell that it gained a member, so it is always read afresh.
      const offers = findType(kept, type)
        ? []
        : await unlessAborted(this.#catalogue.get(true), options.signal);
      const members = findType(offers, type) ? [] : findCategory(offers, type);
      for (const resource of members.length > 0 ? members : [await this.resolveType(type, options)]) {
        resources.set(`${resource.plural}.${resource.group}`, resource);
      }
    }
    return [...resources.values()];
  }

  /** Rejects when a resource has left its version for another, or when its group cannot say. */
  async checkNotMoved(resource: ApiResource, { signal }: LookupOptions = {}): Promise<void> {
    const offers = await unlessAborted(this.#catalogue.get(true), signal);
    const ofGroup = offers.filter(({ group }) => group === resource.group);
    const down = ofGroup.find(({ version, available }) => version === resource.version && !available);
    if (down !== undefined) throw groupUnavailable(down);
    const versions = ofGroup
      .filter(({ resources }) => resources.some(({ plural }) => plural === resource.plural))
      .map(({ version }) => version);
    if (versions.length > 0 && !versions.includes(resource.version))
      throw unknownKind(ofGroup, resource.apiVersion, resource.kind);
  }

  /** Drops what is kept. Call it when a path from here turns out not to be served any more. */
  invalidate(): void {
    this.#versions.clear();
    this.#catalogue = this.#newCatalogue();
  }

  #version(groupVersion: GroupVersion): SharedRead<Offer> {
    const path = groupVersionPath(groupVersion);
    const read =
      this.#versions.get(path) ??
      new SharedRead(async () => {
        const { status, body } = await this.#fetch(path, 'application/json');
        const resources = status === 200 ? readResourceList(path, groupVersion, body) : [];
        return { ...groupVersion, available: status === 200 || status === 404, resources };
      });
    this.#versions.set(path, read);
    return read;
  }

  #newCatalogue(): SharedRead<Offer[]> {
    return new SharedRead(async () => {
      const roots = await Promise.all(['/api', '/apis'].map((path) => this.#root(path)));
      return Promise.all(
        roots.flat().map(async (entry) => ('resources' in entry ? entry : this.#legacy(entry))),
      );
    });
  }

  async #root(path: string): Promise<(Offer | GroupVersion)[]> {
    const { status, body } = await this.#fetch(path, rootAccept);
    if (status === 200) return readRoot(path, body);
    throw new BelayError('UnexpectedReply', `discovery answered with HTTP ${status}`, {
      object: path,
      remedy: 'Check that the server address is that of a Kubernetes API server.',
    });
  }

  /** One of many: whatever is wrong with it must not harm a look-up in the others. */
  #legacy(groupVersion: GroupVersion): Promise<Offer> {
    return this.#version(groupVersion)
      .get(true)
      .catch(() => ({ ...groupVersion, available: false, resources: [] }));
  }
}

/** Looks in what is kept, then in fresh reads until patience runs out. */
async function search<Source>(
  read: SharedRead<Source>,
  { signal, patience = 6000 }: LookupOptions,
  find: (source: Source) => ApiResource | undefined,
): Promise<{ source: Source; found: ApiResource | undefined }> {
  // Only pauses count, so that an outage during a read does not use up the patience.
  for (let round = 0, waited = 0; ; round++) {
    const source = await unlessAborted(read.get(round > 0), signal);
    const found = find(source);
    if (found !== undefined || (round > 0 && waited >= patience)) return { source, found };
    const pause = round === 0 ? 0 : Math.min(10 * 2 ** round, 500);
    if (pause > 0) await sleep(pause, signal);
    waited += pause;
  }
}

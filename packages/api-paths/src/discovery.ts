import { backoff, BelayError, sleep, unlessAborted, type Json } from '@belay/core';
import { readResourceList, readRoot, rootAccept, type DiscoveredVersion } from './documents.ts';
import { findCategory, findType, groupUnavailable, unknownKind, unknownType } from './lookup.ts';
import { groupVersionPath } from './path.ts';
import { groupVersionOf, type ApiResource, type GroupVersion } from './resource.ts';
import { CachedRead } from './cached-read.ts';

/** A GET of `path` with this Accept header. It rejects only when the server gave no answer to act on. */
export type DiscoveryFetch = (path: string, accept: string) => Promise<{ status: number; body: Json }>;

export interface LookupOptions {
  readonly signal?: AbortSignal | undefined;
  /** Milliseconds for which a miss is retried: a new CRD can take 5 s to be served. Default 6000. */
  readonly retryMissesFor?: number | undefined;
}

type SettledOptions = LookupOptions & { readonly retryMissesFor: number };

/** What a cluster serves, read when first needed and again on a miss. Nothing is ever guessed. */
export class Discovery {
  readonly #fetch: DiscoveryFetch;
  readonly #versions = new Map<string, CachedRead<DiscoveredVersion>>();
  #catalogue = this.#newCatalogue();
  readonly #assumed: DiscoveredVersion[] = [];
  #retryMissesFor = 6000;

  constructor(fetch: DiscoveryFetch) {
    this.#fetch = fetch;
  }

  /** The resource of a manifest's `apiVersion` and `kind`. It needs that one group and no other. */
  async resolveKind(apiVersion: string, kind: string, options: LookupOptions = {}): Promise<ApiResource> {
    const isWanted = (resource: ApiResource): boolean =>
      resource.apiVersion === apiVersion && resource.kind === kind;
    const assumed = this.#assumed.flatMap(({ resources }) => resources).find(isWanted);
    if (assumed !== undefined) return assumed;
    const read = this.#version(groupVersionOf(apiVersion));
    const { source: entry, found } = await search(read, this.#settle(options), ({ resources }) =>
      resources.find((resource) => resource.kind === kind),
    );
    if (found !== undefined) return found;
    if (!entry.available) throw groupUnavailable(entry);
    throw unknownKind(await this.#all(true, options), apiVersion, kind);
  }

  /** The resource of a name as kubectl takes it: `pods`, `Pod`, `po`, `deploy.apps`, `jobs.v1.batch`. */
  async resolveType(type: string, options: LookupOptions = {}): Promise<ApiResource> {
    const { source, found } = await search(this.#catalogue, this.#settle(options), (discovered) =>
      findType([...discovered, ...this.#assumed], type),
    );
    if (found === undefined) throw unknownType(source, type);
    return found;
  }

  /** As `resolveType`, for a comma-separated list that may name categories: `all,secrets`. */
  async resolveTypes(types: string, options: LookupOptions = {}): Promise<ApiResource[]> {
    const resources = new Map<string, ApiResource>();
    for (const type of types.split(',')) {
      const cached = await this.#all(false, options);
      // A cached category may lack a new member without causing a miss, so it is always read afresh.
      const discovered = findType(cached, type) ? [] : await this.#all(true, options);
      const members = findType(discovered, type) ? [] : findCategory(discovered, type);
      for (const resource of members.length > 0 ? members : [await this.resolveType(type, options)]) {
        resources.set(`${resource.plural}.${resource.group}`, resource);
      }
    }
    return [...resources.values()];
  }

  /** Rejects when a resource is now served only in other versions, or when its API group is unavailable. */
  async checkNotMoved(resource: ApiResource, options: LookupOptions = {}): Promise<void> {
    const discovered = await this.#all(true, options);
    const ofGroup = discovered.filter(({ group }) => group === resource.group);
    const down = ofGroup.find(({ version, available }) => version === resource.version && !available);
    if (down !== undefined) throw groupUnavailable(down);
    const versions = ofGroup
      .filter(({ resources }) => resources.some(({ plural }) => plural === resource.plural))
      .map(({ version }) => version);
    if (versions.length > 0 && !versions.includes(resource.version))
      throw unknownKind(ofGroup, resource.apiVersion, resource.kind);
  }

  /** For a dry run, which creates no CRD: a miss is final from now on, and these kinds count as served. */
  assume(resources: readonly ApiResource[]): void {
    this.#retryMissesFor = 0;
    for (const resource of resources)
      this.#assumed.push({
        group: resource.group,
        version: resource.version,
        available: true,
        resources: [resource],
      });
  }

  /** Clears the cache. Call it when a path from here turns out not to be served any more. */
  invalidate(): void {
    this.#versions.clear();
    this.#catalogue = this.#newCatalogue();
  }

  #settle({ signal, retryMissesFor = this.#retryMissesFor }: LookupOptions): SettledOptions {
    return { signal, retryMissesFor };
  }

  #all(fresh: boolean, { signal }: LookupOptions): Promise<DiscoveredVersion[]> {
    return unlessAborted(this.#catalogue.get(fresh), signal);
  }

  #version(groupVersion: GroupVersion): CachedRead<DiscoveredVersion> {
    const path = groupVersionPath(groupVersion);
    const read =
      this.#versions.get(path) ??
      new CachedRead(async () => {
        const { status, body } = await this.#fetch(path, 'application/json');
        const resources = status === 200 ? readResourceList(path, groupVersion, body) : [];
        return { ...groupVersion, available: status === 200 || status === 404, resources };
      });
    this.#versions.set(path, read);
    return read;
  }

  #newCatalogue(): CachedRead<DiscoveredVersion[]> {
    return new CachedRead(async () => {
      const roots = await Promise.all(['/api', '/apis'].map((path) => this.#root(path)));
      return Promise.all(
        roots.flat().map(async (entry) => ('resources' in entry ? entry : this.#legacy(entry))),
      );
    });
  }

  async #root(path: string): Promise<(DiscoveredVersion | GroupVersion)[]> {
    const { status, body } = await this.#fetch(path, rootAccept);
    if (status === 200) return readRoot(path, body);
    throw new BelayError('UnexpectedReply', `discovery answered with HTTP ${status}`, {
      object: path,
      remedy: 'Check that the server address is that of a Kubernetes API server.',
    });
  }

  /** One version by legacy discovery. Its failure must not break look-ups in the others. */
  #legacy(groupVersion: GroupVersion): Promise<DiscoveredVersion> {
    return this.#version(groupVersion)
      .get(true)
      .catch(() => ({ ...groupVersion, available: false, resources: [] }));
  }
}

/** Searches the cache, then fresh reads until `retryMissesFor` has passed. */
async function search<Source>(
  read: CachedRead<Source>,
  { signal, retryMissesFor }: SettledOptions,
  find: (source: Source) => ApiResource | undefined,
): Promise<{ source: Source; found: ApiResource | undefined }> {
  // Only pauses count as waiting, so that an outage during a read does not end the search.
  for (let round = 0, waited = 0; ; round++) {
    const source = await unlessAborted(read.get(round > 0), signal);
    const found = find(source);
    if (found !== undefined || (round > 0 && waited >= retryMissesFor)) return { source, found };
    const pause = round === 0 ? 0 : backoff(round - 1, { initial: 20, max: 500 });
    if (pause > 0) await sleep(pause, signal);
    waited += pause;
  }
}

// What the engine needs from its runtime besides steps. Every request is safe to repeat.
import type { JsonObject } from '@belay/core';
import type { Lock } from '../../spec/locks.ts';
import type { Template, TemplateRef } from '../../spec/schema.ts';

/** Asks for all of the locks at once. They are held until the request is released. */
export interface LockRequest {
  readonly holder: string;
  readonly locks: readonly Lock[];
  /** The holder had the locks before a restart, so it must not wait for them. */
  readonly held: boolean;
  /** Waiters are ranked by their workflow's priority, and then by its time of creation. */
  readonly priority: number;
  readonly since: string;
}

type CacheKey = { readonly cacheName: string; readonly key: string };

interface RequestTypes {
  /** The answer is undefined when the key or the ConfigMap is missing. */
  configMapKey: { fields: { readonly name: string; readonly key: string }; answer: string | undefined };
  /** The answer holds the template and all that it calls, by their keys in `status.storedTemplates`. */
  template: { fields: { readonly templateRef: TemplateRef }; answer: Readonly<Record<string, Template>> };
  /** The answer is the entry of a `memoize` cache, or undefined if there is none. */
  readCache: { fields: CacheKey; answer: string | undefined };
  writeCache: { fields: CacheKey & { readonly entry: string }; answer: void };
  lock: { fields: LockRequest; answer: void };
  /** Owned resources are a workflow's volume claims and its disruption budget. */
  createOwned: { fields: { readonly manifests: readonly JsonObject[] }; answer: void };
  deleteOwned: { fields: { readonly manifests: readonly JsonObject[] }; answer: 'Deleted' | 'SomeAreLeft' };
}

export type RequestKind = keyof RequestTypes;

export type Request<Kind extends RequestKind = RequestKind> = {
  [K in Kind]: { readonly kind: K } & RequestTypes[K]['fields'];
}[Kind];

export type Answer<Kind extends RequestKind = RequestKind> = RequestTypes[Kind]['answer'];

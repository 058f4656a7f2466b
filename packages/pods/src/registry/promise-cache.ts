import { createHash } from 'node:crypto';

interface CacheLimits {
  readonly capacity: number;
  /** In milliseconds, from when the promise settled. */
  readonly successTtl: number;
  readonly failureTtl: number;
}

/** An LRU cache of promises, so that callers who arrive while a value is loading share that load. */
export class PromiseCache<T> {
  readonly #entries = new Map<string, { readonly value: Promise<T>; expiresAt: number }>();
  readonly #limits: CacheLimits;

  constructor(limits: CacheLimits) {
    this.#limits = limits;
  }

  /** `key` has to hold all that the value depends on, credentials included. Only its hash is kept. */
  get(key: object, load: () => Promise<T>): Promise<T> {
    const { capacity, successTtl, failureTtl } = this.#limits;
    const hash = createHash('sha256').update(JSON.stringify(key)).digest('base64');
    const cached = this.#entries.get(hash);
    const entry = cached && Date.now() < cached.expiresAt ? cached : { value: load(), expiresAt: Infinity };
    const expireIn = (ttl: number) => (): void => void (entry.expiresAt = Date.now() + ttl);
    if (entry !== cached) entry.value.then(expireIn(successTtl), expireIn(failureTtl));
    // A Map keeps the order of insertion, so its first key is the least recently used.
    this.#entries.delete(hash);
    this.#entries.set(hash, entry);
    const [oldest = ''] = this.#entries.keys();
    if (this.#entries.size > capacity) this.#entries.delete(oldest);
    return entry.value;
  }
}

import { createHash } from 'node:crypto';

interface Kept<T> {
  readonly answer: Promise<T>;
  expiresAt: number;
}

export interface Retention {
  readonly capacity: number;
  /** In milliseconds, from when the answer came. */
  readonly success: number;
  readonly failure: number;
}

/** Recent answers, so that a thousand steps of one image ask once. Those who ask meanwhile share the wait. */
export class Answers<T> {
  readonly #kept = new Map<string, Kept<T>>();
  readonly #retention: Retention;

  constructor(retention: Retention) {
    this.#retention = retention;
  }

  /** `question` has to hold all that the answer depends on, credentials included. Only its hash is kept. */
  to(question: object, ask: () => Promise<T>): Promise<T> {
    const key = createHash('sha256').update(JSON.stringify(question)).digest('base64');
    const known = this.#kept.get(key);
    const kept = known !== undefined && Date.now() < known.expiresAt ? known : this.#await(ask());
    // A Map keeps the order of insertion, so its first key is the one that was used longest ago.
    this.#kept.delete(key);
    this.#kept.set(key, kept);
    const [oldest = ''] = this.#kept.keys();
    if (this.#kept.size > this.#retention.capacity) this.#kept.delete(oldest);
    return kept.answer;
  }

  #await(answer: Promise<T>): Kept<T> {
    const kept = { answer, expiresAt: Infinity };
    const keepFor = (lifetime: number) => (): void => void (kept.expiresAt = Date.now() + lifetime);
    answer.then(keepFor(this.#retention.success), keepFor(this.#retention.failure));
    return kept;
  }
}

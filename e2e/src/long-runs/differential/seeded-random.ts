import { createHash } from 'node:crypto';

/** Seeded choices. Each depends only on the seed and its own key, so a new choice changes no other. */
export class SeededRandom {
  readonly #seed: string;

  constructor(seed: string | number) {
    this.#seed = String(seed);
  }

  child(key: string | number): SeededRandom {
    return new SeededRandom(`${this.#seed}/${key}`);
  }

  /** From 0 up to, but not including, 1. */
  fraction(key: string): number {
    return createHash('sha256').update(`${this.#seed}/${key}`).digest().readUInt32BE(0) / 2 ** 32;
  }

  chance(key: string, probability = 0.5): boolean {
    return this.fraction(key) < probability;
  }

  pick<const T>(key: string, choices: readonly [T, ...T[]]): T {
    return choices[Math.floor(this.fraction(key) * choices.length)] ?? choices[0];
  }
}

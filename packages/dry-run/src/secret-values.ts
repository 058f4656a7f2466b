import { textsIn, tryParseJson } from '@belay/core';

/** What steps have read from Secrets, and whatever expressions have made of that. */
export class SecretValues {
  readonly #values = new Set<string>();
  readonly #onSecret: (value: string) => void;

  constructor(onSecret: (value: string) => void) {
    this.#onSecret = onSecret;
  }

  get all(): string[] {
    return [...this.#values];
  }

  add(value: string): void {
    if (value === '' || this.#values.has(value)) return;
    this.#values.add(value);
    this.#onSecret(value);
    // A loop takes a list apart.
    if (value.trimStart().startsWith('[')) for (const item of textsIn(tryParseJson(value))) this.add(item);
  }

  /** A value is secret if one of its inputs holds a secret. A short secret counts only as a whole input. */
  follow(value: string, inputs: readonly string[]): void {
    if (value === 'true' || value === 'false') return;
    const holdsSecret = (input: string): boolean =>
      this.all.some((secret) => (secret.length < 4 ? input === secret : input.includes(secret)));
    if (inputs.some(holdsSecret)) this.add(value);
  }
}

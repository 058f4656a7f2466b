/** Hiding something shorter wherever it occurs would garble every message, and so give the value away. */
const shortest = 4;

/** Values that text for people must not show. */
export class Secrets {
  readonly #values = new Set<string>();

  add(value: string): void {
    if (value !== '') this.#values.add(value);
  }

  conceal(text: string): string {
    if (this.#values.has(text)) return '(hidden)';
    let concealed = text;
    for (const value of this.#values) {
      if (value.length >= shortest) concealed = concealed.replaceAll(value, '(hidden)');
    }
    return concealed;
  }
}

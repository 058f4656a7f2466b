/** SQL whose values travel apart from its text. */
export class Statement {
  readonly #texts: readonly string[];
  readonly values: readonly unknown[];

  /** There is one more text than there are values. */
  constructor(texts: readonly string[], values: readonly unknown[] = []) {
    const [merged, flat]: [string[], unknown[]] = [[texts[0] ?? ''], []];
    for (const [index, value] of values.entries()) {
      const [first = '', ...others] = value instanceof Statement ? value.#texts : ['', ''];
      merged.push(`${merged.pop()}${first}`, ...others);
      merged.push(`${merged.pop()}${texts[index + 1]}`);
      flat.push(...(value instanceof Statement ? value.values : [value]));
    }
    this.#texts = merged;
    this.values = flat;
  }

  get text(): string {
    return this.#texts.reduce((text, next, index) => `${text}$${index}${next}`);
  }
}

/** A Statement in it is spliced in, and any other value becomes a parameter. */
export function sql(texts: readonly string[], ...values: unknown[]): Statement {
  return new Statement(texts, values);
}

/** Leaves out the conditions that are undefined. */
export function allOf(conditions: readonly (Statement | undefined)[]): Statement {
  return conditions.reduce<Statement>((all, next) => (next ? sql`${all} and ${next}` : all), sql`true`);
}

interface Term {
  readonly term: string;
  /** This and the rest are empty if the term cannot be read. */
  readonly field: string;
  readonly sign: string;
  readonly value: string;
}

/** The terms of Argo's field selector for the archive, which has `<` and `>` too. */
export function termsOf(fieldSelector: string): Term[] {
  return fieldSelector
    .split(',')
    .filter(Boolean)
    .map((term) => {
      const [, field = '', sign = '', value = ''] = /^(\w+\.\w+)(!=|==?|[<>])(.*)$/.exec(term) ?? [];
      return { term, field, sign, value };
    });
}

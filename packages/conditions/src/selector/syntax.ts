export type Ordering = '<' | '<=' | '>' | '>=';

/** Picks the first entry of a list whose field compares so, or that has the field at all. */
export interface Query {
  readonly path: Path;
  readonly test?: { readonly operator: '==' | '!=' | '%' | '!%' | Ordering; readonly value: string };
}

export type Segment =
  /** A key of a map. Digits also index a list. */
  | { readonly kind: 'key'; readonly key: string }
  | { readonly kind: 'length' }
  | { readonly kind: 'query'; readonly query: Query };

export type Path = readonly Segment[];

export type Test =
  | { readonly kind: 'present' | 'absent' }
  | { readonly kind: 'among' | 'outside'; readonly values: readonly string[] }
  | { readonly kind: 'order'; readonly operator: Ordering; readonly bound: bigint };

export interface FieldClause {
  readonly kind: 'field';
  /** As written. */
  readonly text: string;
  /** As Argo prints it. */
  readonly name: string;
  readonly pathText: string;
  readonly path: Path;
  readonly test: Test;
}

export type Clause = FieldClause | { readonly kind: 'ready' };

export const readyClause = 'ready()';

export interface Selector {
  readonly language: 'selector';
  /** What the commas mean. */
  readonly needs: 'every' | 'some';
  /** The parts between commas, each a run of clauses joined by `&&`. */
  readonly groups: readonly (readonly Clause[])[];
}

/** The 64-bit integer that a text spells, if it does. */
export function int64(text: string): bigint | undefined {
  if (!/^[-+]?0*\d{1,19}$/.test(text)) return undefined;
  const value = BigInt(text);
  return BigInt.asIntN(64, value) === value ? value : undefined;
}

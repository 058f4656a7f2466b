export const operators = ['==', '!=', '<', '<=', '>', '>='] as const;
export type Operator = (typeof operators)[number];

export interface Slice {
  readonly kind: 'slice';
  readonly start: number;
  /** `next` is the end of a single index, and `last` that of an open slice. */
  readonly end: number | 'next' | 'last';
  readonly stride: number;
}

export interface Filter {
  readonly kind: 'filter';
  readonly left: Steps;
  /** Without one, the filter tests that `left` finds something. */
  readonly comparison?: { readonly operator: Operator; readonly right: Steps };
}

/** Each step turns a list of values into the next. */
export type Step =
  | { readonly kind: 'field'; readonly name: string }
  | { readonly kind: 'children' | 'descend' }
  | { readonly kind: 'text'; readonly text: string }
  /** An integer is a bigint here and a float is a number, even `1.0`. */
  | { readonly kind: 'constant'; readonly value: boolean | bigint | number }
  | { readonly kind: 'union'; readonly branches: readonly Steps[] }
  | Slice
  | Filter;

export type Steps = readonly Step[];

/** A template is a flat list of these. A range repeats the pieces after it, up to `bodyEnd`. */
export type Piece =
  | { readonly kind: 'print'; readonly steps: Steps }
  | { readonly kind: 'range'; readonly steps: Steps; readonly bodyEnd: number; readonly resumeAt: number }
  | { readonly kind: 'end' };

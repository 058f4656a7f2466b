import type { JsonObject } from '@belay/core';

/** A ParseError as plain data, which can cross between threads. */
export interface ParseProblem {
  readonly offset: number;
  readonly problem: string;
  readonly fix?: string | undefined;
}

/** A path that starts at `self` and has only constant keys. */
export interface SelfPath {
  readonly text: string;
  readonly keys: readonly (string | number)[];
}

/** One top-level operand of `&&`. */
export interface Operand {
  readonly text: string;
  readonly paths: readonly SelfPath[];
}

export type OperandOutcome =
  | { readonly kind: 'true' | 'false' }
  | { readonly kind: 'missing' | 'stale' | 'not-boolean' | 'error'; readonly detail: string };

export interface Tasks {
  checkCel: {
    input: { readonly expression: string };
    output: { readonly operands: readonly Operand[] } | ParseProblem;
  };
  runCel: {
    input: {
      readonly expression: string;
      readonly object: JsonObject;
      readonly generation: number | bigint | undefined;
    };
    output: readonly OperandOutcome[];
  };
  checkJq: { input: { readonly filter: string }; output: ParseProblem | undefined };
  runJq: {
    input: { readonly filter: string; readonly object: JsonObject };
    /** `error` may quote the object, and `overLimit` never does. */
    output: { readonly text: string } | { readonly error: string } | { readonly overLimit: string };
  };
}

export type Task = keyof Tasks;
export type Request<T extends Task = Task> = { [K in T]: { readonly task: K } & Tasks[K]['input'] }[T];

/** The worker says `started` once the library is loaded, which is when the clock starts. */
export type Reply<T extends Task = Task> =
  | { readonly kind: 'started' }
  | { readonly kind: 'done'; readonly output: Tasks[T]['output'] };

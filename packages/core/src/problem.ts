import { BelayError, type Position } from './error.ts';

/** The keys and indices that lead to a value in a document. */
export type FieldPath = readonly (string | number)[];

/** One error or warning from a validation that reports all of them. */
export interface Problem {
  readonly severity: 'error' | 'warning';
  readonly path: FieldPath;
  /** What is wrong and what to do about it. */
  readonly message: string;
  /** For a field that holds a text of its own, such as a manifest: the place inside that text. */
  readonly within?: Position | undefined;
}

export function errorAt(path: FieldPath, message: string): Problem {
  return { severity: 'error', path, message };
}

export function warningAt(path: FieldPath, message: string): Problem {
  return { severity: 'warning', path, message };
}

/** A parser's error as a problem with the field at `path`. Anything but a BelayError is rethrown. */
export function problemFrom(path: FieldPath, thrown: unknown): Problem {
  if (!(thrown instanceof BelayError)) throw thrown;
  return { severity: 'error', path, message: thrown.message, within: thrown.position };
}

/** What `read` throws, as a problem with the field at `path`. */
export function problemsOf(path: FieldPath, read: () => unknown): Problem[] {
  try {
    read();
    return [];
  } catch (thrown) {
    return [problemFrom(path, thrown)];
  }
}

/** `spec.templates[0].name` */
export function formatPath(path: FieldPath): string {
  return path
    .map((key, index) => (typeof key === 'number' ? `[${key}]` : index > 0 ? `.${key}` : key))
    .join('');
}

/** `spec.entrypoint: is required`. `root` leads to where the problem's own path starts. */
export function describeProblem({ path, message }: Problem, root: FieldPath = []): string {
  return [formatPath([...root, ...path]), message].filter(Boolean).join(': ');
}

export function isError({ severity }: Pick<Problem, 'severity'>): boolean {
  return severity === 'error';
}

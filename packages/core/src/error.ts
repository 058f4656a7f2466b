import type { ErrorCode } from './error-codes.ts';

/** A place in a text, counted from 1. */
export interface Position {
  readonly line: number;
  readonly column: number;
}

export function positionAt(text: string, offset: number): Position {
  const lines = text.slice(0, offset).split('\n');
  return { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
}

export interface ErrorDetails {
  /** What it happened to, as a user would name it: `ConfigMap default/settings`, or a file. */
  readonly object?: string | undefined;
  /** What to do next, as a sentence. */
  readonly remedy?: string | undefined;
  /** Where in the offending text, when the error is about a text. */
  readonly position?: Position | undefined;
  readonly cause?: unknown;
}

/** The one error type: what failed, on which object, and what to do next. `message` holds all three. */
export class BelayError extends Error {
  override readonly name: string = 'BelayError';
  readonly code: ErrorCode;
  /** What failed, without the object and the remedy. */
  readonly reason: string;
  readonly object: string | undefined;
  readonly remedy: string | undefined;
  readonly position: Position | undefined;

  constructor(code: ErrorCode, reason: string, details: ErrorDetails = {}) {
    super(describe(reason, details), details.cause === undefined ? undefined : { cause: details.cause });
    this.code = code;
    this.reason = reason;
    this.object = details.object;
    this.remedy = details.remedy;
    this.position = details.position;
  }

  /** Anything thrown, as a BelayError. What is not one already is a fault of ours. */
  static from(thrown: unknown): BelayError {
    if (thrown instanceof BelayError) return thrown;
    return new BelayError('Internal', `internal error: ${messageOf(thrown)}`, {
      remedy: 'This is a bug in Belay; please report it.',
      cause: thrown,
    });
  }

  /** The same error, naming the object that it happened to. */
  about(object: string): BelayError {
    const { remedy, position, cause } = this;
    return new BelayError(this.code, this.reason, { object, remedy, position, cause });
  }
}

function describe(reason: string, { object, remedy, position }: ErrorDetails): string {
  const place = position === undefined ? '' : `:${position.line}:${position.column}`;
  const what = object === undefined ? reason : `${object}${place}: ${reason}`;
  return remedy === undefined ? what : `${what.replace(/\.$/, '')}. ${remedy}`;
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

/** The code that Node puts on its errors, such as `ENOENT`. */
export function systemCodeOf(thrown: unknown): string | undefined {
  return thrown instanceof Error && 'code' in thrown && typeof thrown.code === 'string'
    ? thrown.code
    : undefined;
}

/** Where a defect was thrown, or undefined for any other error. The message is left out, since it may quote a secret. */
export function defectStackOf(thrown: unknown): string | undefined {
  const error = BelayError.from(thrown);
  if (error.code !== 'Internal') return undefined;
  const { stack = '', message } = error.cause instanceof Error ? error.cause : error;
  return stack.replace(message, '');
}

import type { FieldPath, JsonObject } from '@belay/core';

/** One reason why a test does not pass. */
export interface Failure {
  /** Where in the test file, or in `document` if there is one. */
  readonly path: FieldPath;
  readonly document?: JsonObject | undefined;
  readonly message: string;
}

/** Ends a test at once, since nothing that followed would mean anything. */
export class TestAborted extends Error {
  readonly failures: readonly Failure[];

  constructor(...failures: readonly Failure[]) {
    super(failures[0]?.message);
    this.failures = failures;
  }
}

/** `a, b, c and 4 more` */
export function listed(items: readonly string[], separator = ', '): string {
  const shown = items.slice(0, 8).join(separator);
  return items.length > 8 ? `${shown} and ${items.length - 8} more` : shown;
}

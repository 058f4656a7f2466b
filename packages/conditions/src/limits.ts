/** What one condition, template or filter may cost. */
export const limits = {
  characters: 16_384,
  /** Brackets, queries or ranges inside each other. */
  nesting: 32,
  /** Of one selector. */
  clauses: 256,
  /** Of the pattern after `%` in a query. */
  patternCharacters: 256,
  /** Values that a JSONPath template may visit. */
  visits: 2_000_000,
  outputCharacters: 8 * 1024 * 1024,
  /** Bytes of text and lists that the functions in one CEL expression may build. */
  builtBytes: 32 * 1024 * 1024,
  /** Of one CEL or jq evaluation, without start-up and queueing. */
  milliseconds: 2000,
  /** Of the worker's JavaScript heap. The jq build caps its own memory at the same size. */
  heapMebibytes: 256,
} as const;

/** An evaluation was stopped at one of these limits. The message never quotes the object. */
export class LimitError extends Error {}

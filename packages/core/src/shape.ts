import * as z from 'zod/mini';
import { isJsonObject, entriesOf, type Json, type JsonObject } from './json.ts';
import { didYouMean } from './nearest.ts';
import { errorAt, type FieldPath, type Problem } from './problem.ts';

export type Checked<T> =
  | { readonly value: T; readonly problems: readonly [] }
  | { readonly value: undefined; readonly problems: readonly ShapeProblem[] };

export interface ShapeProblem extends Problem {
  /** The field at `path` is not in the schema. */
  readonly unknownField: boolean;
}

/** Validates outside data against a schema. Messages name types and keys, never values, which may be secret. */
export function checkShape<T>(schema: z.ZodMiniType<T>, data: unknown): Checked<T> {
  const result = z.safeParse(schema, data, { error: explain });
  if (result.success) return { value: result.data, problems: [] };
  const problems = result.error.issues.flatMap((issue): ShapeProblem[] => {
    const path: FieldPath = issue.path.map((key) => (typeof key === 'number' ? key : String(key)));
    if (issue.code !== 'unrecognized_keys') return [{ ...errorAt(path, issue.message), unknownField: false }];
    const known = issue.message.split(' ');
    return issue.keys.map((key) => {
      const remedy = didYouMean(key, known) ?? 'Remove it, or check its indentation.';
      return { ...errorAt([...path, key], `unknown field '${key}'. ${remedy}`), unknownField: true };
    });
  });
  return { value: undefined, problems };
}

const typeNames: Readonly<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  bigint: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  record: 'a map',
};

function explain(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case 'unrecognized_keys':
      // An issue forgets its schema, so its message carries the known keys to checkShape.
      return issue.inst instanceof z.ZodMiniObject ? Object.keys(issue.inst._zod.def.shape).join(' ') : '';
    case 'invalid_type':
      return issue.input === undefined ? 'is required' : wrongType(issue.expected, issue.input);
    case 'invalid_value':
      return `must be ${issue.values.length > 1 ? 'one of: ' : ''}${issue.values.map((value) => String(value) || "''").join(', ')}`;
    case 'too_small':
      return issue.origin === 'number' ? `must be at least ${issue.minimum}` : 'must not be empty';
    case 'too_big':
      return issue.origin === 'number' ? `must be at most ${issue.maximum}` : 'is too long';
    default:
      return 'is not valid';
  }
}

function wrongType(expected: string, input: unknown): string {
  const found = Array.isArray(input) ? 'array' : typeof input;
  const remedy =
    expected === 'string' && found !== 'object' && found !== 'array' ? '. Put it in quotes.' : '';
  return `must be ${typeNames[expected] ?? expected}, not ${input === null ? 'null' : typeNames[found]}${remedy}`;
}

/** A copy without the keys whose value is null, which Go programs read as absent. */
export function withoutNulls(value: JsonObject): JsonObject;
export function withoutNulls(value: Json): Json;
export function withoutNulls(value: Json): Json {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    entriesOf(value).flatMap(([key, item]) => (item === null ? [] : [[key, withoutNulls(item)]])),
  );
}

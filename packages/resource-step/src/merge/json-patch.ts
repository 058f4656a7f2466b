import { BelayError, checkShape, entriesOf, formatPath, isJsonObject, sameJson, valueAt } from '@belay/core';
import type { FieldPath, Json, JsonObject, YamlDocument } from '@belay/core';
import * as z from 'zod/mini';

export const operationShape = z.object({
  op: z.enum(['add', 'remove', 'replace', 'move', 'copy', 'test']),
  path: z.string(),
  from: z.optional(z.string()),
});

/** One operation of an RFC 6902 JSON patch. */
export type Operation = z.output<typeof operationShape> & { readonly value?: Json | undefined };

export function readOperations(source: YamlDocument): Operation[] {
  const invalid = (path: FieldPath, reason: string): BelayError => {
    const subject = path.length > 0 ? `the JSON patch at ${formatPath(path)}` : 'the JSON patch';
    const remedy = 'Write a list of operations such as {op: add, path: /data/key, value: text}.';
    const position = source.positionOf(path);
    return new BelayError('InvalidManifest', `${subject} ${reason}`, { position, remedy });
  };
  const { value: operations = [], problems } = checkShape(z.array(operationShape), source.value);
  if (problems[0] !== undefined) throw invalid(problems[0].path, problems[0].message);
  return operations.map((operation, index) => {
    const { op, path, from } = operation;
    const value = valueAt(source.value, index, 'value');
    if (!/^(\/|$)/.test(path)) throw invalid([index, 'path'], "must start with '/'");
    if ((op === 'move' || op === 'copy') && from === undefined) throw invalid([index, 'from'], 'is required');
    if ((op === 'add' || op === 'replace') && value === undefined)
      throw invalid([index, 'value'], 'is required');
    return { ...operation, value };
  });
}

const listPosition = /\/(-|-?\d+)$/;

/** Whether applying the patch twice gives what applying it once does. */
export function isRepeatable(operations: readonly Operation[]): boolean {
  return operations.every(({ op, path }) => op === 'replace' || (op === 'add' && !listPosition.test(path)));
}

/** Whether a patch that was sent for `before` and never answered was applied, judging by the paths that it changes. */
export function outcomeOf(
  operations: readonly Operation[],
  before: JsonObject,
  now: JsonObject,
): 'lost' | 'applied' | 'unknown' {
  const changedPaths = operations
    .flatMap(({ op, path, from = path }) => (op === 'test' ? [] : op === 'move' ? [path, from] : [path]))
    // A change at one position moves the rest of its list.
    .map((pointer) => keysOf(pointer.replace(listPosition, '')));
  if (changedPaths.every((keys) => sameJson(read(before, keys), read(now, keys)))) return 'lost';
  const expected = operations.reduce<Json | undefined>(perform, before);
  return changedPaths.every((keys) => covers(read(now, keys), read(expected, keys))) ? 'applied' : 'unknown';
}

/** The patched object, or the operation that the server would refuse. */
export function applyOperations(
  object: JsonObject,
  operations: readonly Operation[],
): { patched: JsonObject } | { refused: Operation } {
  let root: Json | undefined = object;
  for (const operation of operations) {
    const { op, path, from = path, value } = operation;
    const [source, parent] = [read(root, keysOf(from)), read(root, keysOf(path).slice(0, -1))];
    const isPossible =
      op === 'test'
        ? sameJson(source ?? null, value ?? null)
        : parent !== undefined && (op === 'add' || source !== undefined);
    if (!isPossible) return { refused: operation };
    root = perform(root, operation);
  }
  return { patched: isJsonObject(root) ? root : object };
}

function keysOf(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
}

function read(root: Json | undefined, keys: readonly string[]): Json | undefined {
  return keys.reduce(
    (value, key) => (Array.isArray(value) ? value.at(Number(key)) : valueAt(value, key)),
    root,
  );
}

function perform(root: Json | undefined, { op, path, from = path, value }: Operation): Json | undefined {
  const [to, source] = [keysOf(path), keysOf(from)];
  switch (op) {
    case 'test':
      return root;
    case 'add':
      return edit(root, to, { put: value, cut: 0 });
    case 'replace':
      return edit(root, to, { put: value, cut: 1 });
    case 'remove':
      return edit(root, to, { put: undefined, cut: 1 });
    case 'copy':
      return edit(root, to, { put: read(root, source), cut: 0 });
    case 'move':
      return edit(edit(root, source, { put: undefined, cut: 1 }), to, { put: read(root, source), cut: 0 });
  }
}

/** A copy with `put` at the end of `keys`, where it takes the place of `cut` items of a list. */
function edit(
  root: Json | undefined,
  [key, ...rest]: readonly string[],
  change: { readonly put: Json | undefined; readonly cut: 0 | 1 },
): Json | undefined {
  if (key === undefined) return change.put;
  const child = edit(read(root, [key]), rest, change);
  if (!Array.isArray(root)) return isJsonObject(root) ? { ...root, [key]: child } : root;
  const index = key === '-' ? root.length : Number(key);
  return root.toSpliced(index, rest.length > 0 ? 1 : change.cut, ...(child === undefined ? [] : [child]));
}

/** Equality, ignoring the fields that the server defaults. */
function covers(actual: Json | undefined, expected: Json | undefined): boolean {
  if (Array.isArray(expected)) {
    const items = actual ?? [];
    return (
      Array.isArray(items) &&
      items.length === expected.length &&
      expected.every((item, index) => covers(items[index], item))
    );
  }
  if (!isJsonObject(expected)) return (actual ?? null) === (expected ?? null);
  return entriesOf(expected).every(([key, value]) => covers(valueAt(actual, key), value));
}

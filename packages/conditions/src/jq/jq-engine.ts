// Runs in the worker thread only. This jq has no way out of its WebAssembly memory: its files and its
// environment are stand-ins.
import { entriesOf, goJson, isJsonObject, parseJson, type Json, type JsonObject } from '@belay/core';
import { loadJq } from 'jq-wasm/inline';
import { limits } from '../limits.ts';
import type { ParseProblem, Tasks } from '../worker-protocol.ts';

const jq = await loadJq();
// The first run compiles much of jq, which should not count against a filter's deadline.
jq.raw('null', '.');

/** Hides the stand-in environment, and sorts keys where gojq, whose maps have no order, does. */
const prelude = `
  def env: {};
  def input: error("there is no input but the object");
  def _belay_entries: to_entries;
  def _belay_json: tojson;
  def to_entries: _belay_entries | sort_by(.key);
  def with_entries(f): to_entries | map(f) | from_entries;
  def tojson: walk(if type == "object" then to_entries | from_entries end) | _belay_json;
  def tostring: if type == "string" then . else tojson end;
  {} as $ENV |`;

export function checkJq(filter: string): ParseProblem | undefined {
  // jq would stop reading at a NUL.
  if (filter.includes('\0')) return { offset: filter.indexOf('\0'), problem: 'unexpected NUL character' };
  const directive = /^((?:\s|#[^\n]*\n)*)(?:import|include|module)\b/.exec(filter);
  if (directive !== null) {
    const fix = "Define what you need with 'def'.";
    return { offset: directive[1]?.length ?? 0, problem: 'a filter cannot use modules', fix };
  }
  // With no input, jq compiles the filter and has nothing to run it on.
  const { exitCode, stderr } = jq.raw('', filter, ['--']);
  if (exitCode === 0) return undefined;
  const [first = ''] = stderr.replace(/^jq: error: /, '').split('\n', 1);
  const [, problem = first, line = '1', column = '1'] =
    /^(.*) at <top-level>, line (\d+), column (\d+):$/.exec(first) ?? [];
  const lines = filter.split('\n');
  // jq counts columns in bytes.
  const before = Buffer.from(lines[Number(line) - 1] ?? '').subarray(0, Number(column) - 1);
  const offset = [...lines.slice(0, Number(line) - 1), before.toString()].join('\n').length;
  return {
    offset,
    problem,
    fix: filter.startsWith('{.') ? 'A template in braces belongs in jsonPath.' : undefined,
  };
}

/** Takes a filter that passed `checkJq`, and so cannot close the parenthesis around it. */
export function runJq(filter: string, object: JsonObject): Tasks['runJq']['output'] {
  const input = goJson(asFloats(withoutManagedFields(object)));
  const { exitCode, stdout, stderr } = jq.raw(input, `${prelude} (${filter}\n\n)`, ['-c', '--']);
  if (exitCode !== 0) {
    const error = stderr.split(/jq: error \(at [^)]*\)(?: \(not a string\))?: /).at(-1);
    return { error: error || `it halted with status ${exitCode}` };
  }
  if (stdout.length > limits.outputCharacters) {
    return { overLimit: `its output is longer than the limit of ${limits.outputCharacters} characters` };
  }
  const results = stdout === '' ? [] : stdout.split('\n').map((line) => parseJson(line));
  return {
    text: trim(results.map((result) => (typeof result === 'string' ? result : goJson(result))).join('\n')),
  };
}

function withoutManagedFields(object: JsonObject): JsonObject {
  const { kind, metadata, items } = object;
  const copy = isJsonObject(metadata)
    ? { ...object, metadata: { ...metadata, managedFields: undefined } }
    : object;
  if (typeof kind !== 'string' || !kind.endsWith('List') || !Array.isArray(items)) return copy;
  return { ...copy, items: items.map((item) => (isJsonObject(item) ? withoutManagedFields(item) : item)) };
}

/** Argo reads every number as a float before the filter sees it. */
function asFloats(value: Json): Json {
  if (Array.isArray(value)) return value.map(asFloats);
  if (isJsonObject(value))
    return Object.fromEntries(entriesOf(value).map(([key, item]) => [key, asFloats(item)]));
  return typeof value === 'bigint' ? Number(value) : value;
}

/** Go trims Unicode's white space, which is not quite JavaScript's. */
function trim(text: string): string {
  return /\P{White_Space}(?:.*\P{White_Space})?/su.exec(text)?.[0] ?? '';
}

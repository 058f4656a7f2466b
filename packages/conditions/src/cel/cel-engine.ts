// Runs in the worker thread only.
import { isJsonObject, messageOf, numberAt, textAt } from '@belay/core';
import { celType, isCelError, parse, plan, unparse, type CelInput, type CelResult } from '@bufbuild/cel';
import type { ParseProblem, OperandOutcome, SelfPath, Tasks } from '../worker-protocol.ts';
import { env, resetByteBudget } from './functions.ts';
import { celInput, withoutStaleFields } from './input.ts';
import { unknownName } from './names.ts';
import { operandsOf, pathsIn, type Parsed } from './tree.ts';

type Program = (bindings: { self: CelInput }) => CelResult;

/** A wait asks the same question at every event, so the latest few stay compiled. */
const programs = new Map<string, Program[]>();
const programsKept = 64;

/** The library's errors for something that is not there yet. A null in a status means that too. */
const absence =
  /^(?:field not found|index -?\d+ out of bounds|(?:type mismatch|found no matching overload).*null_type)/;

export function checkCel(expression: string): Tasks['checkCel']['output'] {
  let parsed: Parsed;
  try {
    parsed = parseLines(expression);
  } catch (thrown) {
    return syntaxProblem(expression, thrown);
  }
  const invalid = unknownName(parsed, env);
  if (invalid !== undefined) return invalid;
  const exprs = operandsOf(parsed.expr);
  const operands = exprs.map((expr) => {
    const paths = pathsIn(expr).map(selfPath);
    const text = exprs.length === 1 ? expression : unparse({ ...parsed, expr });
    return { text, paths: [...new Map(paths.map((path) => [path.text, path])).values()] };
  });
  return { operands };
}

export function runCel({ expression, object, generation }: Tasks['runCel']['input']): OperandOutcome[] {
  resetByteBudget();
  const self = celInput(object);
  const fresh = generation === undefined ? undefined : withoutStaleFields(object, generation);
  return compile(expression).map((program) => {
    const outcome = outcomeOf(program({ self }));
    if (outcome.kind !== 'true' || fresh?.stale === undefined) return outcome;
    return program({ self: celInput(fresh.copy) }) === true
      ? outcome
      : { kind: 'stale', detail: fresh.stale };
  });
}

/** The library ends a comment only at a line break. */
function parseLines(expression: string): Parsed {
  return parse(`${expression}\n`);
}

function compile(expression: string): Program[] {
  const compiled =
    programs.get(expression) ?? operandsOf(parseLines(expression).expr).map((expr) => plan(env, expr));
  if (programs.size >= programsKept) programs.clear();
  programs.set(expression, compiled);
  return compiled;
}

function outcomeOf(result: CelResult): OperandOutcome {
  if (typeof result === 'boolean') return { kind: result ? 'true' : 'false' };
  if (!isCelError(result)) return { kind: 'not-boolean', detail: celType(result).name };
  if (!absence.test(result.message)) return { kind: 'error', detail: result.message.slice(0, 1000) };
  // The library gets the length in this message wrong.
  return { kind: 'missing', detail: result.message.replace(/(?<=out of bounds).*/, '').slice(0, 1000) };
}

function selfPath(keys: (string | number)[]): SelfPath {
  const steps = keys.map((key) =>
    /^[a-z_]\w*$/i.test(String(key)) ? `.${key}` : `[${JSON.stringify(key)}]`,
  );
  return { text: `self${steps.join('')}`, keys };
}

const syntaxFixes: readonly (readonly [RegExp, string])[] = [
  [/^$/, "Write an expression such as self.status.phase == 'Active'."],
  [/^=(?!=)/, "Compare with '=='."],
  [/^(?:,|and\b)/i, "Write AND as '&&'."],
  [/^or\b/i, "Write OR as '||'."],
  [
    /^\.\?/,
    'There are no optional fields: a missing field means "not met", and has(self.a.b) tests for one.',
  ],
  [/^\.\d/, "Write an index as '[0]'."],
  [/^\.#/, "Use 'size(list)' for a length, and list.exists(c, c.type == 'Ready') for a query."],
];

function syntaxProblem(expression: string, thrown: unknown): ParseProblem {
  const details = isJsonObject(thrown) ? thrown : undefined;
  const offset = Math.min(numberAt(details, 'location', 'start', 'offset') ?? 0, expression.length);
  const rest = expression.slice(offset).trimStart();
  const message = textAt(details, 'rawMessage') ?? messageOf(thrown);
  // The parser backs up to the last complete expression, and lists what it expected from there.
  const problem = message.startsWith('found ') ? 'the expression cannot be read from here on' : message;
  const fix = syntaxFixes.find(([start]) => start.test(rest))?.[1];
  return { offset, problem, fix: fix ?? 'Look for a missing operand, bracket or quote.' };
}

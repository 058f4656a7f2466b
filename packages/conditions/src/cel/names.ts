import { didYouMean } from '@belay/core';
import type { CelEnv } from '@bufbuild/cel';
import type { ParseProblem } from '../worker-protocol.ts';
import { childrenOf, type Expr, type Parsed } from './tree.ts';

const typeNames = ['bool', 'bytes', 'double', 'int', 'list', 'map', 'null_type', 'string', 'type', 'uint'];

/** The parser expands these when they are well formed, so a call that is left is not. */
const macros = new Map([
  ['has', 'has(self.status.phase)'],
  ...['all', 'exists', 'exists_one', 'filter', 'map'].map((name): [string, string] => [
    name,
    `list.${name}(x, x > 0)`,
  ]),
]);

type NameProblem = Omit<ParseProblem, 'offset'>;

/** The first variable or function that does not exist. The library would notice only when it gets there. */
export function unknownName({ expr: root, sourceInfo }: Parsed, env: CelEnv): ParseProblem | undefined {
  const visit = (expr: Expr, scope: readonly string[]): ParseProblem | undefined => {
    const found = problemWith(expr, scope, env);
    if (found !== undefined) return { offset: sourceInfo?.positions[String(expr.id)] ?? 0, ...found };
    for (const child of childrenOf(expr).slice(qualifiedName(expr, env) === undefined ? 0 : 1)) {
      const invalid = visit(child.expr, [...scope, ...child.binds]);
      if (invalid !== undefined) return invalid;
    }
    return undefined;
  };
  return visit(root, ['self']);
}

function problemWith(expr: Expr, scope: readonly string[], env: CelEnv): NameProblem | undefined {
  const { exprKind } = expr;
  if (exprKind.case === 'identExpr') {
    const { name } = exprKind.value;
    if (scope.includes(name) || typeNames.includes(name)) return undefined;
    const fix =
      didYouMean(name, [...scope, 'true', 'false']) ??
      `The object is 'self': write a field as 'self.${name}', and text in quotes.`;
    return { problem: `unknown variable '${name}'`, fix };
  }
  if (exprKind.case === 'structExpr' && exprKind.value.messageName !== '') {
    return { problem: `unknown type '${exprKind.value.messageName}'`, fix: "Write a map as {'key': 1}." };
  }
  // Operators are calls too, with names that no user can write.
  if (exprKind.case !== 'callExpr' || !/^[\w.]+$/.test(exprKind.value.function)) return undefined;
  const qualified = qualifiedName(expr, env);
  const isMethod = qualified === undefined && exprKind.value.target !== undefined;
  return problemWithCall(qualified ?? exprKind.value.function, isMethod, exprKind.value.args.length, env);
}

function problemWithCall(
  name: string,
  isMethod: boolean,
  arity: number,
  env: CelEnv,
): NameProblem | undefined {
  const overloads = [...(env.funcs.find(name) ?? [])];
  const ofThisForm = overloads.filter(({ target }) => (target !== undefined) === isMethod);
  if (ofThisForm.some((known) => known.arguments.length === arity)) return undefined;
  const [overload] = overloads;
  const usage = overload
    ? `${overload.target ? `${overload.target.name}.` : ''}${name}(${overload.arguments.map((type) => type.name).join(', ')})`
    : macros.get(name);
  if (usage !== undefined)
    return { problem: `'${name}' is not called this way`, fix: `Write it as ${usage}.` };
  const fix =
    name === 'ready'
      ? "ready() is a clause of a selector: write it without 'cel:'."
      : didYouMean(name, [...[...env.funcs].map((known) => known.name), ...macros.keys()]);
  return { problem: `unknown function '${name}'`, fix };
}

/** The name of a call such as `strings.quote(x)`, which parses as a method of a variable. */
function qualifiedName({ exprKind }: Expr, env: CelEnv): string | undefined {
  if (exprKind.case !== 'callExpr' || exprKind.value.target?.exprKind.case !== 'identExpr') return undefined;
  const name = `${exprKind.value.target.exprKind.value.name}.${exprKind.value.function}`;
  return env.funcs.find(name) === undefined ? undefined : name;
}

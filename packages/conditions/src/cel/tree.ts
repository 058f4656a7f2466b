import type { parse } from '@bufbuild/cel';

export type Parsed = ReturnType<typeof parse>;
export type Expr = Parsed['expr'];

/** The nodes right below one, each with the variables that come into scope there. */
export function childrenOf({ exprKind }: Expr): { expr: Expr; binds: string[] }[] {
  const scoped = (exprs: (Expr | undefined)[], ...binds: string[]): { expr: Expr; binds: string[] }[] =>
    exprs.flatMap((expr) => (expr === undefined ? [] : [{ expr, binds }]));
  switch (exprKind.case) {
    case 'selectExpr':
      return scoped([exprKind.value.operand]);
    case 'callExpr':
      return scoped([exprKind.value.target, ...exprKind.value.args]);
    case 'listExpr':
      return scoped(exprKind.value.elements);
    case 'structExpr':
      return scoped(
        exprKind.value.entries.flatMap(({ keyKind, value }) =>
          keyKind.case === 'mapKey' ? [keyKind.value, value] : [value],
        ),
      );
    case 'comprehensionExpr': {
      const { iterRange, accuInit, loopCondition, loopStep, result, iterVar, accuVar } = exprKind.value;
      return [
        ...scoped([iterRange, accuInit]),
        ...scoped([loopCondition, loopStep, result], iterVar, accuVar),
      ];
    }
    default:
      return [];
  }
}

/** The operands of the top-level `&&`, or the whole expression. */
export function operandsOf(expr: Expr): Expr[] {
  const { exprKind } = expr;
  const isAnd = exprKind.case === 'callExpr' && exprKind.value.function === '_&&_';
  return isAnd ? exprKind.value.args.flatMap(operandsOf) : [expr];
}

function constantOf(expr: Expr | undefined): string | number | undefined {
  if (expr?.exprKind.case !== 'constExpr') return undefined;
  const { constantKind } = expr.exprKind.value;
  if (constantKind.case === 'int64Value') return Number(constantKind.value);
  return constantKind.case === 'stringValue' ? constantKind.value : undefined;
}

/** The longest paths with constant keys that an expression follows from `self`. */
export function pathsIn(expr: Expr): (string | number)[][] {
  const keys = keysOf(expr);
  if (keys !== undefined) return [keys];
  return childrenOf(expr).flatMap((child) => (child.binds.includes('self') ? [] : pathsIn(child.expr)));
}

function keysOf(expr: Expr | undefined): (string | number)[] | undefined {
  switch (expr?.exprKind.case) {
    case 'identExpr':
      return expr.exprKind.value.name === 'self' ? [] : undefined;
    case 'selectExpr':
      return keysOf(expr.exprKind.value.operand)?.concat(expr.exprKind.value.field);
    case 'callExpr': {
      const { function: name, args } = expr.exprKind.value;
      const key = name === '_[_]' ? constantOf(args[1]) : undefined;
      return key === undefined ? undefined : keysOf(args[0])?.concat(key);
    }
    default:
      return undefined;
  }
}

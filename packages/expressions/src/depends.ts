import { BelayError, didYouMean } from '@belay/core';

const results = [
  'Succeeded',
  'Failed',
  'Errored',
  'Skipped',
  'Omitted',
  'Daemoned',
  'AnySucceeded',
  'AllFailed',
] as const;

export type TaskResult = (typeof results)[number];

/** `A` or `A.Failed`. The engine decides what a bare name means. */
export interface TaskTerm {
  readonly type: 'task';
  readonly task: string;
  readonly result?: TaskResult | undefined;
}

export type Depends =
  | TaskTerm
  | { readonly type: 'not'; readonly operand: Depends }
  | { readonly type: 'all' | 'any'; readonly operands: readonly Depends[] };

const deepest = 100;

/** Parses a task's `depends`: task results joined by `&&`, `||`, `!` and parentheses. */
export function parseDepends(text: string): Depends {
  const tokens = text.match(/&&|\|\||[\w.-]+|\S/gu) ?? [];
  let next = 0;

  const invalid = (reason: string, remedy = 'Write it like: A && (B.Succeeded || !C.Failed)'): BelayError =>
    new BelayError('InvalidExpression', reason, { remedy });
  const unexpected = (wanted: string): BelayError =>
    invalid(`expected ${wanted}, found ${next < tokens.length ? `'${tokens[next]}'` : 'the end'}`);
  const accept = (token: string): boolean => tokens[next] === token && ++next > 0;

  function joined(type: 'all' | 'any', operator: string, operand: () => Depends): Depends {
    const first = operand();
    const operands = [first];
    while (accept(operator)) operands.push(operand());
    return operands.length === 1 ? first : { type, operands };
  }

  function expression(depth: number): Depends {
    return joined('any', '||', () => joined('all', '&&', () => term(depth)));
  }

  function term(depth: number): Depends {
    if (depth > deepest)
      throw new BelayError('LimitExceeded', `nested deeper than the limit of ${deepest} levels`);
    if (accept('!')) return { type: 'not', operand: term(depth + 1) };
    if (accept('(')) {
      const inner = expression(depth + 1);
      if (!accept(')')) throw unexpected("')'");
      return inner;
    }
    const [, task, written] = /^(\w[\w-]*)(?:\.(\w*))?$/.exec(tokens[next] ?? '') ?? [];
    if (task === undefined) throw unexpected('a task name');
    next++;
    const result = results.find((known) => known === written);
    if (written === undefined || result !== undefined) return { type: 'task', task, result };
    const remedy = didYouMean(written, results) ?? `Use one of: ${results.join(', ')}.`;
    throw invalid(`task result '${written}' for task '${task}' is invalid`, remedy);
  }

  const whole = expression(0);
  if (next < tokens.length) throw unexpected("'&&' or '||'");
  return whole;
}

export function termsOf(depends: Depends): TaskTerm[] {
  if (depends.type === 'task') return [depends];
  return depends.type === 'not' ? termsOf(depends.operand) : depends.operands.flatMap(termsOf);
}

export function isSatisfied(depends: Depends, holds: (term: TaskTerm) => boolean): boolean {
  switch (depends.type) {
    case 'task':
      return holds(depends);
    case 'not':
      return !isSatisfied(depends.operand, holds);
    case 'all':
      return depends.operands.every((operand) => isSatisfied(operand, holds));
    case 'any':
      return depends.operands.some((operand) => isSatisfied(operand, holds));
  }
}

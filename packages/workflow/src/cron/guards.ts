import { entriesOf, goJson, objectAt, textAt, type JsonObject } from '@belay/core';
import {
  evaluateCondition,
  evaluateExpression,
  evaluateWhen,
  expressionsIn,
  inspectExpression,
  Instant,
  LazyMap,
  substitute,
  type ExpressionContext,
  type Input,
} from '@belay/expressions';
import type { Ledger } from './ledger.ts';

/** What the `cronworkflow.*` variables and `now()` are made of. */
export interface Facts {
  readonly cron: JsonObject;
  readonly ledger: Ledger;
  readonly now: number;
}

export function checkWhen(text: string): void {
  for (const { source } of expressionsIn(text)) inspectExpression(source);
  if (!text.includes('{{')) evaluateWhen(text);
}

export function checkStop(expression: string): void {
  inspectExpression(expression);
}

export function shouldRun(when: string, facts: Facts): boolean {
  const context = contextOf(facts);
  const lookUp = (name: string): string | undefined => {
    const [, field, key] = /^cronworkflow\.(\w+)(?:\.(.+))?$/.exec(name) ?? [];
    const keys = [field, key].flatMap((part) => (part === undefined ? [] : `[${JSON.stringify(part)}]`));
    return field === undefined ? undefined : evaluateExpression(`cronworkflow${keys.join('')}`, context);
  };
  return evaluateWhen(substitute(when, lookUp, (source) => evaluateExpression(source, context)));
}

export function shouldStop(expression: string, facts: Facts): boolean {
  return evaluateCondition(expression, contextOf(facts));
}

function contextOf({ cron, ledger, now }: Facts): ExpressionContext {
  const withJson = (field: string): JsonObject => {
    const texts = objectAt(cron, 'metadata', field) ?? {};
    return Object.fromEntries([...entriesOf(texts), ['json', goJson(texts)]]);
  };
  const cronworkflow = LazyMap.of(
    Object.entries<Input>({
      name: textAt(cron, 'metadata', 'name') ?? '',
      namespace: textAt(cron, 'metadata', 'namespace') ?? '',
      labels: withJson('labels'),
      annotations: withJson('annotations'),
      succeeded: ledger.succeeded,
      failed: ledger.failed,
      lastScheduledTime: ledger.lastScheduled === undefined ? null : new Instant(ledger.lastScheduled),
    }),
  );
  const seed = `${textAt(cron, 'metadata', 'uid')}/${now}`;
  return { variables: LazyMap.of([['cronworkflow', cronworkflow]]), now, seed };
}

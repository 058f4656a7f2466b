import { entriesOf, goJson, metadataOf, objectAt, type JsonObject } from '@belay/core';
import {
  evaluateCondition,
  evaluateExpression,
  evaluateWhen,
  Instant,
  LazyMap,
  substitute,
  type ExpressionContext,
  type Input,
} from '@belay/expressions';
import type { RunHistory } from './history.ts';

/** What the `cronworkflow.*` variables and `now()` are made of. */
export interface ConditionInputs {
  readonly cron: JsonObject;
  readonly history: RunHistory;
  readonly now: number;
}

export function shouldRun(when: string, inputs: ConditionInputs): boolean {
  const context = contextOf(inputs);
  const lookUp = (name: string): string | undefined => {
    const [, field, key] = /^cronworkflow\.(\w+)(?:\.(.+))?$/.exec(name) ?? [];
    const keys = [field, key].flatMap((part) => (part === undefined ? [] : `[${JSON.stringify(part)}]`));
    return field === undefined ? undefined : evaluateExpression(`cronworkflow${keys.join('')}`, context);
  };
  return evaluateWhen(substitute(when, lookUp, (source) => evaluateExpression(source, context)));
}

export function shouldStop(expression: string, inputs: ConditionInputs): boolean {
  return evaluateCondition(expression, contextOf(inputs));
}

function contextOf({ cron, history, now }: ConditionInputs): ExpressionContext {
  const withJson = (field: string): JsonObject => {
    const texts = objectAt(cron, 'metadata', field) ?? {};
    return Object.fromEntries([...entriesOf(texts), ['json', goJson(texts)]]);
  };
  const cronworkflow = LazyMap.of(
    Object.entries<Input>({
      name: metadataOf(cron).name ?? '',
      namespace: metadataOf(cron).namespace ?? '',
      labels: withJson('labels'),
      annotations: withJson('annotations'),
      succeeded: history.succeeded,
      failed: history.failed,
      lastScheduledTime: history.lastScheduled === undefined ? null : new Instant(history.lastScheduled),
    }),
  );
  const seed = `${metadataOf(cron).uid}/${now}`;
  return { variables: LazyMap.of([['cronworkflow', cronworkflow]]), now, seed };
}

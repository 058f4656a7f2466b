// Turns a request for archived workflows into a condition on the row `w`.
import { type Requirement } from '@belay/core';
import { allOf, sql, type Statement } from './statement.ts';

export interface TextMatch {
  readonly operator: 'Exact' | 'NotEquals' | 'Prefix' | 'Contains';
  readonly value: string;
}

/** Every part has to hold. Times are in milliseconds, and their bounds are exclusive except for the start's. */
export interface Filter {
  readonly uid?: string | undefined;
  readonly namespace?: readonly TextMatch[] | undefined;
  readonly name?: readonly TextMatch[] | undefined;
  readonly labels?: readonly Requirement[] | undefined;
  readonly startedFrom?: number | undefined;
  readonly startedUntil?: number | undefined;
  readonly createdAfter?: number | undefined;
  readonly finishedBefore?: number | undefined;
}

/** The columns have no time zone, and hold UTC. */
export function timeOf(milliseconds: number): Statement {
  return sql`${new Date(milliseconds).toISOString()}::timestamp`;
}

export function conditionOf(filter: Filter, created: Statement): Statement {
  const bound = (start: Statement, time: number | undefined): Statement | undefined =>
    time === undefined ? undefined : sql`${start} ${timeOf(time)}`;
  return allOf([
    filter.uid === undefined ? undefined : sql`w.uid = ${filter.uid}`,
    ...(filter.namespace ?? []).map((match) => textCondition(sql`w.namespace`, match)),
    ...(filter.name ?? []).map((match) => textCondition(sql`w.name`, match)),
    ...(filter.labels ?? []).map(labelCondition),
    bound(sql`w.startedat >=`, filter.startedFrom),
    bound(sql`w.startedat <=`, filter.startedUntil),
    bound(sql`${created} >`, filter.createdAfter),
    bound(sql`w.finishedat <`, filter.finishedBefore),
  ]);
}

function textCondition(column: Statement, { operator, value }: TextMatch): Statement {
  const literal = value.replace(/[\\%_]/g, '\\$&');
  return {
    Exact: sql`${column} = ${value}`,
    NotEquals: sql`${column} <> ${value}`,
    Prefix: sql`${column} like ${`${literal}%`}`,
    Contains: sql`${column} like ${`%${literal}%`}`,
  }[operator];
}

function labelCondition({ key, operator, values }: Requirement): Statement {
  const having = (test: Statement): Statement => sql`exists (
    select from argo_archived_workflows_labels l
    where l.clustername = w.clustername and l.uid = w.uid and l.name = ${key} and ${test})`;
  const isListed = having(sql`l.value = any(${values})`);
  const number = sql`case when l.value ~ '^[0-9]+$' then l.value::numeric end`;
  return {
    In: isListed,
    NotIn: sql`not ${isListed}`,
    Exists: having(sql`true`),
    DoesNotExist: sql`not ${having(sql`true`)}`,
    Gt: having(sql`${number} > ${values[0]}`),
    Lt: having(sql`${number} < ${values[0]}`),
  }[operator];
}

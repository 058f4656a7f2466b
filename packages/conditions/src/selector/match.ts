import { byCodePoint, goJson, type Json } from '@belay/core';
import type { ClauseResult, ConditionResult, Subject } from '../clause.ts';
import { whyStale } from '../generation.ts';
import { dependsOnSchema, readiness } from '../readiness/readiness.ts';
import { showValue } from '../display.ts';
import { lookUp } from './lookup.ts';
import { ordered } from './query.ts';
import { int64, readyClause, type Clause, type FieldClause, type Selector, type Test } from './syntax.ts';

interface Tested {
  readonly result: ClauseResult;
  readonly name: string;
  readonly pathText: string;
  readonly neverHolds?: string | undefined;
}

export async function testSelector({ groups, needs }: Selector, subject: Subject): Promise<ConditionResult> {
  const asksReady = groups.some((group) => group.some(({ kind }) => kind !== 'field'));
  const lacksConditions = asksReady && dependsOnSchema(subject.object) && (await subject.lacksConditions?.());
  const tested = groups.map((group) => group.map((clause) => testClause(clause, subject, lacksConditions)));
  const all = tested.flat();
  const holding = tested.filter((group) => group.every(({ result }) => result.holds));
  // Of several clauses that hold, Argo names the one whose path sorts first.
  const [first] = holding.toSorted((a, b) => byCodePoint(a[0]?.pathText ?? '', b[0]?.pathText ?? ''));
  const deciding = needs === 'some' ? first : holding.length === tested.length ? all : undefined;
  return {
    clauses: all.map(({ result }) => result),
    match: deciding && {
      name: deciding.map(({ name }) => name).join(' && '),
      clauses: deciding.map(({ result }) => result),
    },
    neverHolds: all.find(({ neverHolds }) => neverHolds !== undefined)?.neverHolds,
  };
}

function testClause(clause: Clause, subject: Subject, lacksConditions: boolean | undefined): Tested {
  if (clause.kind === 'field') {
    return { result: testField(clause, subject), name: clause.name, pathText: clause.pathText };
  }
  const { state, reason } = readiness(subject.object, lacksConditions);
  return {
    result: { text: readyClause, holds: state === 'ready', seen: reason },
    name: readyClause,
    pathText: '',
    neverHolds: state === 'failed' ? reason : undefined,
  };
}

function testField({ text, path, test }: FieldClause, { object, generation }: Subject): ClauseResult {
  const { value, entries } = lookUp(object, path);
  const keys = path.flatMap((segment) => (segment.kind === 'key' ? [segment.key] : []));
  const seen = showValue(object, keys, value);
  const [stale] = entries.flatMap((entry) => whyStale(entry, generation) ?? []);
  if (stale !== undefined) return { text, holds: false, seen: `${seen} in a stale entry: ${stale}` };
  return { text, holds: passes(test, value), seen };
}

function passes(test: Test, value: Json | undefined): boolean {
  if (value === undefined) return test.kind === 'absent' || test.kind === 'outside';
  switch (test.kind) {
    case 'present':
    case 'absent':
      return test.kind === 'present';
    case 'among':
    case 'outside':
      return isAmong(value, test.values) === (test.kind === 'among');
    case 'order': {
      const integer = typeof value === 'object' ? undefined : int64(textOf(value));
      return integer !== undefined && ordered(test.operator, Number(integer - test.bound));
    }
  }
}

function isAmong(value: Json, candidates: readonly string[]): boolean {
  if (value === null) return candidates.includes('');
  if (typeof value !== 'object') return candidates.includes(textOf(value));
  // Writing out a large map is wasted on candidates that cannot be JSON.
  return candidates.some((candidate) => /^[[{]/.test(candidate)) && candidates.includes(goJson(value));
}

/** Numbers are plain decimals, never with an exponent. */
function textOf(value: string | boolean | number | bigint): string {
  if (typeof value !== 'number' || !String(value).includes('e')) return String(value);
  const [mantissa = '', power] = Math.abs(value).toExponential().split('e');
  const digits = mantissa.replace('.', '');
  const exponent = Number(power);
  const plain = exponent < 0 ? `0.${'0'.repeat(-exponent - 1)}${digits}` : digits.padEnd(exponent + 1, '0');
  return value < 0 ? `-${plain}` : plain;
}

import { goJson } from '@belay/core';
import { Version } from '@belay/core/semver';
import type { Budget } from '../budget.ts';
import { failure } from '../errors.ts';
import { CalendarValue } from '../time/calendar.ts';
import { Duration, Instant, Zone } from '../time/instant.ts';
import { formatTime, rfc3339 } from '../time/layout.ts';
import { Dict, type Value } from './values.ts';

/** As Go's `json.Marshal` writes it. `indent` is that of one level. */
export function toJson(root: Value, budget: Budget, indent = ''): string {
  const write = (value: Value, depth: number): string => {
    const inner = budget.descend(depth);
    const enclose = (open: string, items: readonly string[], close: string): string => {
      const [between, last] =
        indent && items.length > 0 ? [`\n${indent.repeat(inner)}`, `\n${indent.repeat(depth)}`] : ['', ''];
      return open + between + joined(items, `,${between}`, budget) + last + close;
    };
    const writeItem = (item: Value): string => write(item, inner);
    if (Array.isArray(value)) return enclose('[', value.map(writeItem), ']');
    if (!(value instanceof Dict)) return scalarJson(value, budget);
    const pairs = value
      .entries(budget)
      .map(([key, item]) => `${scalarJson(key, budget)}:${indent && ' '}${writeItem(item)}`);
    return enclose('{', pairs, '}');
  };
  return write(root, 0);
}

function scalarJson(value: Exclude<Value, Dict | Value[]>, budget: Budget): string {
  if (value instanceof Instant) return goJson(formatTime(value, rfc3339));
  if (value instanceof Duration) return String(value.nanoseconds);
  if (value instanceof CalendarValue) return String(value.number);
  if (value instanceof Version) return goJson(String(value));
  if (Object.is(value, -0)) return '-0';
  if (value instanceof Zone) return goJson(value.name);
  if (typeof value === 'number' && !Number.isFinite(value))
    throw failure(`${floatText(value)} cannot be written as JSON`);
  if (typeof value === 'string') budget.spendOnText(value.length);
  return goJson(value);
}

/** As Go's `%v` writes it. */
export function toText(value: Value, budget: Budget, depth = 0): string {
  const inner = budget.descend(depth);
  if (value === null) return '<nil>';
  const textOf = (item: Value): string => toText(item, budget, inner);
  if (Array.isArray(value)) return `[${joined(value.map(textOf), ' ', budget)}]`;
  if (value instanceof Dict) {
    const pairs = value.entries(budget).map(([key, item]) => `${key}:${textOf(item)}`);
    return `map[${joined(pairs, ' ', budget)}]`;
  }
  if (value instanceof Instant) return formatTime(value, '2006-01-02 15:04:05.999999999 -0700 MST');
  if (value instanceof Zone) return value.name;
  return typeof value === 'number' ? floatText(value) : String(value);
}

/** Go turns to an exponent at a million, which would garble an id from JSON. This waits until 1e21. */
export function floatText(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? 'NaN' : value > 0 ? '+Inf' : '-Inf';
  if (Object.is(value, -0)) return '-0';
  const isPlain = value === 0 || (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e21);
  return isPlain ? String(value) : value.toExponential().replace(/e([+-])(\d)$/, 'e$10$2');
}

/** Charges the budget for the text before making it. */
export function joined(texts: readonly string[], separator: string, budget: Budget): string {
  budget.spendOnText(texts.reduce((length, text) => length + text.length + separator.length, 0));
  return texts.join(separator);
}

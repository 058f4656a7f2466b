import { byCodePoint, type Json } from '@belay/core';
import { int64, type Ordering, type Query } from './syntax.ts';

/** Whether an ordering holds, given the sign of left minus right. */
export function ordered(operator: Ordering, sign: number): boolean {
  if (sign === 0) return operator.endsWith('=');
  return operator.startsWith('<') ? sign < 0 : sign > 0;
}

/** The comparison inside `#(...)`. The field's own type decides how the value is read, as in gjson. */
export function satisfies(field: Json | undefined, test: Query['test']): boolean {
  if (field === undefined) return false;
  if (test === undefined) return true;
  if (typeof field === 'object') return false;
  const { operator, value } = test;
  if (operator === '%' || operator === '!%') {
    return typeof field === 'string' && isLike(field, value) === (operator === '%');
  }
  const sign = signOf(field, value);
  if (operator === '==' || operator === '!=') return (sign === 0) === (operator === '==');
  return ordered(operator, sign);
}

/** NaN when the two cannot be compared. */
function signOf(field: string | boolean | number | bigint, value: string): number {
  if (typeof field === 'string') return byCodePoint(field, value);
  if (typeof field === 'boolean')
    return /^(?:true|false)$/.test(value) ? byCodePoint(String(field), value) : NaN;
  const integer = int64(value);
  if (typeof field === 'bigint' && integer !== undefined) return Number(field - integer);
  return value.trim() === '' ? NaN : Number(field) - Number(value);
}

/** Matches `*` and `?`. Each stretch between stars takes its first place, so nothing backtracks. */
function isLike(text: string, pattern: string): boolean {
  const stretches = pattern.split('*');
  let offset = 0;
  return stretches.every((stretch, index) => {
    const source = stretch.replace(/[\\^$.+()[\]{}|]/g, '\\$&').replaceAll('?', '.');
    const finder = new RegExp(
      index === stretches.length - 1 ? `${source}$` : source,
      index === 0 ? 'suy' : 'sug',
    );
    finder.lastIndex = offset;
    const found = finder.test(text);
    offset = finder.lastIndex;
    return found;
  });
}

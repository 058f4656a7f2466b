import { expect, test } from 'vitest';
import { allOf, sql } from './statement.ts';

test('values stay out of the text, and are numbered across nested statements', () => {
  const { text, values } =
    sql`select ${1} where ${allOf([sql`a = ${"'$1"}`, undefined, sql`${sql`b`} = any(${[2]})`])} limit ${3}`;
  expect(text).toBe('select $1 where true and a = $2 and b = any($3) limit $4');
  expect(values).toEqual([1, "'$1", [2], 3]);
});

import { expect, test } from 'vitest';
import { Secrets } from './index.ts';

test.each([
  [['hunter2'], 'a hunter2 b hunter2', 'a (hidden) b (hidden)'],
  [['admin', 'admin:hunter2@db'], 'at admin:hunter2@db.', 'at (hidden).'],
  [['admin:hunter2@db', 'hunter2'], 'at admin:hunter2@db.', 'at (hidden).'],
  [['abcdef', 'defghi'], '<abcdefghi>', '<(hidden)>'],
  [['hunter2', 'hidden'], 'a hunter2', 'a (hidden)'],
  [['abc'], 'abc', '(hidden)'],
  [['abc', ''], 'abcd', 'abcd'],
])('with the secrets %j, %j is shown as %j', (values, text, shown) => {
  const secrets = new Secrets();
  for (const value of values) secrets.add(value);
  expect(secrets.conceal(text)).toBe(shown);
});

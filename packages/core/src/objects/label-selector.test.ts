import { expect, test } from 'vitest';
import { formatSelector, matchesSelector, parseSelector } from './label-selector.ts';

const labels = { 'example.com/team': 'blue', size: '12', blank: '' };

test.for([
  ['', true],
  ['example.com/team=blue', true],
  [' example.com/team == blue , size ', true],
  ['example.com/team!=blue', false],
  ['absent!=blue', true],
  ['example.com/team in (red, blue),size notin (1,2)', true],
  ['size notin(12)', false],
  ['blank=', true],
  ['absent=', false],
  ['constructor', false],
  ['!constructor', true],
  ['!size', false],
  ['size>9', true],
  ['size<9', false],
  ['example.com/team<9', false],
] as const)('%j matches: %s', ([text, matches]) => {
  const requirements = parseSelector(text);
  expect(matchesSelector(requirements, labels)).toBe(matches);
  expect(parseSelector(formatSelector(requirements))).toEqual(requirements);
});

test.for(['a=b,', '=b', 'a b', 'a=b c', 'a in b', 'a>b', "a='b'", '-a', `a=${'b'.repeat(64)}`])(
  '%j is refused',
  (text) => {
    expect(() => parseSelector(text)).toThrow('is not a requirement of a label selector');
  },
);

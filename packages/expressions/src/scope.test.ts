import { expect, test } from 'vitest';
import { Scope, type Authored, type Variables } from './index.ts';

function variables(values: Record<string, string | Authored>): Variables {
  const known = new Map(Object.entries(values));
  return (name) => known.get(name);
}

test('an authored text is filled, and a plain value is not', () => {
  const scope = new Scope(variables({ a: '1', plain: '{{a}}', written: { authored: '{{a}}{{plain}}' } }));
  expect(scope.fill('{{plain}} {{written}}')).toBe('{{a}} 1{{a}}');
});

test('with hides variables, and orElse only adds', () => {
  const scope = new Scope(variables({ a: 'outer' }));
  const added = variables({ a: 'added', b: 'added' });
  expect(scope.with(added).fill('{{a}} {{b}}')).toBe('added added');
  expect(scope.orElse(added).fill('{{a}} {{b}}')).toBe('outer added');
});

test('an authored text is filled where it was written, if it says where', () => {
  const outer = new Scope(variables({ a: 'outer' }));
  const inner = outer.with(
    variables({ a: 'inner', here: { authored: '{{a}}' }, there: { authored: '{{a}}', scope: outer } }),
  );
  expect(inner.fill('{{here}} {{there}}')).toBe('inner outer');
});

test('a reserved tag must resolve', () => {
  const scope = new Scope(() => undefined);
  expect(scope.fill('{{other}}')).toBe('{{other}}');
  expect(() => scope.fill('{{steps.a.id}}')).toThrow('failed to resolve {{steps.a.id}}');
});

test('references cannot circle, go on for ever or explode', () => {
  const circle = new Scope(variables({ a: { authored: '{{b}}' }, b: { authored: '{{a}}' } }));
  expect(() => circle.value('a')).toThrow('{{a}} refers to itself');
  const endless = new Scope((name) => ({ authored: `{{${name}x}}` }));
  expect(() => endless.value('x')).toThrow('more than 100 references deep');
  const doubling = new Scope((name) => (name.length > 60 ? 'x' : { authored: `{{${name}x}}{{${name}x}}` }));
  expect(() => doubling.value('x')).toThrow('limit of 8 MiB');
});

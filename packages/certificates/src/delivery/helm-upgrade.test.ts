import { expect, test } from 'vitest';
import { upgradeOrder } from './helm-upgrade.ts';

test('verifiers are upgraded first, and a component that gets nothing is not upgraded', () => {
  const roles = { a: 'presenter', b: 'verifier', d: 'presenter', e: 'verifier' };
  const deliveries = Object.entries(roles).map(([component, role]) => ({ location: { component }, role }));
  const ready = ['a', 'b', 'c', 'd', 'e'].map((id) => Object({ component: { id } }));
  expect(upgradeOrder(Object({ deliveries }), ready).map(({ component }) => component.id)).toEqual([
    'b',
    'e',
    'a',
    'd',
  ]);
});

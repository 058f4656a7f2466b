import { expect, test } from 'vitest';
import { intendedLifetime } from './validity.ts';

test.for([
  ['kept', ['2030-01-01', '2030-01-31'], 30],
  ['restored, where the authority cut it', ['2034-12-22', '2035-01-01'], 365],
] as const)("a leaf's lifetime is %s", ([, [validFrom, validTo], days]) => {
  const authority = Object({ validFrom: '2025-01-01', validTo: '2035-01-01' });
  expect(intendedLifetime(Object({ validFrom, validTo }), authority) / 86_400_000).toBe(days);
});

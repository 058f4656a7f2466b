import { integersIn } from '@belay/helm-recovery';
import { expect, test } from 'vitest';
import { placeIntegers } from './integers.ts';

test('integers go to flags, but none that may be a password', () => {
  const values = {
    'max.size': 10_000_000,
    ports: [80],
    ratio: 0.5,
    db: { password: 1234, code: 24_681_357 },
  };
  const secret = { apiVersion: 'v1', kind: 'Secret', data: { url: btoa('db://admin:24681357@host') } };
  expect(placeIntegers(values, integersIn(values), [secret])).toEqual({
    values: { ports: [80], ratio: 0.5, db: { password: '1234', code: '24681357' } },
    asText: ['db.password', 'db.code'],
    flags: [String.raw`--set=max\.size=10000000`, '--set=ports[0]=80'],
  });
});

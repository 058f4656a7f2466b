import { expect, test } from 'vitest';
import { integersPrintedAsFloats } from './integers.ts';

test('only numbers that were deployed as integers go on the command line', () => {
  const values = { 'a.b': [{ id: 20_240_101 }], port: 8080, float: 3_000_000, pin: 12_345_678 };
  const secret = (text: string) => [{ apiVersion: 'v1', kind: 'Secret', data: { text: btoa(text) } }];
  expect(
    integersPrintedAsFloats(
      values,
      secret('20240101 8080 3e+06'),
      secret('2.0240101e+07 %!d(float64=8080) 3e+06'),
    ).map(({ flag }) => flag),
  ).toEqual(['--set=a\\.b[0].id=20240101', '--set=port=8080']);
});

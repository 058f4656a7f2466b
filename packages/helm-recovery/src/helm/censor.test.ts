import fc from 'fast-check';
import { expect, test } from 'vitest';
import { censor } from './censor.ts';

test.for([
  ['spec.x: Invalid value: "hunter2": must be a number', 'hunter2'],
  ['bad data aHVudGVyMg== in x', 'hunter2'],
  ['got "say \\"hunter2\\"" instead', 'say "hunter2"'],
  ['line hunter2hunter2 is wrong', 'BEGIN\nhunter2hunter2\nEND'],
  ['cannot patch "a" with kind Secret: Invalid value: "hunter2, made up by the chart"', ''],
  ['invalid map key: map[interface {}]interface {}{"password":"hunter2"}', ''],
  ['Get "https://admin:hunter2@charts.example.com/index.yaml": 401', ''],
  ['failed parsing --set-json data a={"hunter2', ''],
])('%s', ([error = '', value = '']) => {
  expect(censor(error, [value])).not.toMatch(/hunter2|aHVudGVyMg/);
});

test('what is not a value stays readable', () => {
  const error =
    'Deployment.apps "web" is invalid: spec.replicas: Invalid value: -1: must be true to its port';
  expect(censor(error, ['web', 'true', 'loy', 'valid'])).toBe(error);
});

test('no value survives, whatever characters it holds', () => {
  const property = fc.property(fc.string({ minLength: 9, unit: 'binary-ascii' }), (value) => {
    expect(censor(`rendering ${value} failed at ${JSON.stringify(value)}`, [value])).not.toContain(value);
  });
  fc.assert(property, { seed: 3 });
});

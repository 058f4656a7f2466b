import { expect, test } from 'vitest';
import { workflowTemplate } from '../api/schemas.ts';
import { initialValueOf } from '../components/parameters.ts';
import { fieldsOf, parametersFor, stillFits } from './submission.ts';

const templateWith = (parameters: object[], inputs: object[] = [], uid = 'u') =>
  workflowTemplate.parse({
    metadata: { name: 't', uid, creationTimestamp: '' },
    spec: { arguments: { parameters }, templates: [{ name: 'main', inputs: { parameters: inputs } }] },
  });
const fromConfigMap = { valueFrom: { configMapKeyRef: { name: 'c', key: 'k' } } };

test.for([
  ['a value', [{ name: 'a', value: 3 }], [], ['a=3']],
  ['an empty value over a default', [{ name: 'a', value: '', default: 'x' }], [], ['a=']],
  ['a ConfigMap', [{ name: 'a', default: 'x', ...fromConfigMap }], [], []],
  ['an input', [], [{ name: 'a', default: 'x' }], ['a=x']],
  ['an input that an argument fills', [{ name: 'a', value: 'y' }], [{ name: 'a', default: 'x' }], ['a=y']],
  ['an input with a tag', [], [{ name: 'a', default: '{{inputs.parameters.b}}' }], []],
] as const)('an untouched form with %s', ([, parameters, inputs, sent]) => {
  const fields = fieldsOf(templateWith([...parameters], [...inputs]), 'main');
  expect(parametersFor(fields, (field) => initialValueOf(field) ?? '')).toEqual(sent);
});

test('a form fits a template whose values alone have changed', () => {
  const [a, b] = [
    { name: 'a', value: '1' },
    { name: 'b', ...fromConfigMap },
  ];
  const fits = (...changed: Parameters<typeof templateWith>) =>
    stillFits(templateWith([a, b]), templateWith(...changed), 'main');
  expect(fits([{ ...a, value: '2' }, b])).toBe(true);
  expect(fits([{ ...a, enum: ['2'] }, b])).toBe(false);
  expect(fits([a, { name: 'b', value: '2' }])).toBe(false);
  expect(fits([a, b], [{ name: 'c', default: '3' }])).toBe(false);
  expect(fits([a, b], [], 'another')).toBe(false);
});

test('a value keeps its carriage returns unless it is edited', () => {
  const fields = fieldsOf(templateWith([{ name: 'a', value: 'x\r\ny\rz' }]), 'main');
  expect(parametersFor(fields, () => 'x\ny\nz')).toEqual(['a=x\r\ny\rz']);
  expect(parametersFor(fields, () => 'x\ny')).toEqual(['a=x\ny']);
});

import { expect, test } from 'vitest';
import { FieldMask } from './fields.ts';

const object = { metadata: { name: 'a', uid: 'u' }, spec: { templates: [{ name: 't', dag: {} }] } };

test.for([
  ['', '', object],
  ['metadata.name', '', { metadata: { name: 'a' } }],
  ['spec.templates.name, absent', '', { spec: { templates: [{ name: 't' }] } }],
  ['-spec,metadata.uid', '', { metadata: { name: 'a' } }],
  ['metadata,items.metadata.uid', 'items.', { metadata: { uid: 'u' } }],
  ['items', 'items.', object],
  ['metadata', 'items.', {}],
  ['-items.spec', 'items.', { metadata: object.metadata }],
] as const)("fields '%s' under '%s'", async ([text, prefix, wanted]) => {
  expect(await new FieldMask(text, prefix).apply(object)).toEqual(wanted);
});

import { expect, test } from 'vitest';
import { parseDocuments } from '../files/yaml-edit.ts';
import { withSections } from './plan-text.ts';

const sections = { authorities: [{ name: 'on', certFile: 'a', keyFile: 'b' }], certificates: [] };
const added = 'authorities:\n  - name: "on"\n    certFile: a\n    keyFile: b\ncertificates: []';

test.for([
  ['kind: x', `kind: x\n${added}\n`],
  ['---\nkind: x # why\n\n# end\n...\n', `---\nkind: x # why\n${added}\n\n# end\n...\n`],
  ['list:\n  - a\n  # - b\n', `list:\n  - a\n  # - b\n${added}\n`],
  ['text: |\n  a\n', `text: |\n  a\n${added}\n`],
  ['  kind: x\n', `  kind: x\n  ${added.replaceAll('\n', '\n  ')}\n`],
  ['\uFEFFkind: x\r\n', `\uFEFFkind: x\r\n${added.replaceAll('\n', '\r\n')}\r\n`],
  [
    '# mine\nauthorities:\n- name: old\ncertificates:\n# hooks\nkind: x\n',
    `# mine\n${added}\n# hooks\nkind: x\n`,
  ],
])('the sections go into %j, and the rest stays', ([source = '', expected]) => {
  expect(withSections(source, sections, 'plan.yaml')).toBe(expected);
});

test.for(['{"kind": "x"}', '{\n\t"kind": "x",\n\t"authorities": []\n}\n'])('%j stays JSON', (source) => {
  expect(JSON.parse(withSections(source, sections, 'plan.json'))).toEqual({ kind: 'x', ...sections });
});

test('a section that was not found again is emptied', () => {
  const text = withSections('controlPlaneNodes: [{name: a}]\n', sections, 'plan.yaml');
  expect(parseDocuments(text, '')).toEqual([{ controlPlaneNodes: null, ...sections }]);
});

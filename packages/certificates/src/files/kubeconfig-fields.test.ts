import { expect, test } from 'vitest';
import { withEmbedded } from './kubeconfig-fields.ts';

test('a kubeconfig keeps its comments, its other entries and its format', () => {
  const edit = (text: string) =>
    withEmbedded(text, { file: 'f', name: 'b', role: 'cluster' }, { 'certificate-authority': 'new' });
  const yaml = (line: string) =>
    `# mine\nclusters:\n  - name: a\n    cluster:\n      certificate-authority: ca.crt\n  - name: b\n    cluster:\n      server: x # here\n      ${line}\n`;
  expect(edit(yaml('certificate-authority: ca.crt'))).toBe(yaml('certificate-authority-data: bmV3'));
  expect(JSON.parse(edit('{"clusters":[{"name":"b","cluster":{"own":1}}]}'))).toEqual({
    clusters: [{ name: 'b', cluster: { own: 1, 'certificate-authority-data': 'bmV3' } }],
  });
});

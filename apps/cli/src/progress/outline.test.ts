import { expect, test } from 'vitest';
import { outline } from './outline.ts';
import { inRunOrder } from './run-order.ts';
import { StepTree } from './step-tree.ts';

/** Rows of name, type, phase and the name of the boundary. */
function treeOf(rows: string[][]) {
  const tree = new StepTree('wf');
  const nodes = rows.map(([name = '', type, phase, boundaryID]) =>
    Object({
      id: name,
      name,
      displayName: boundaryID ? name.split('.').at(-1) : name,
      templateName: 'main',
      nodeFlag: { retried: name.endsWith(')') },
      type,
      phase,
      boundaryID,
    }),
  );
  tree.update(nodes, 0);
  return tree;
}

const tree = treeOf([
  ['wf[0].a(0)', 'Pod', 'Failed', 'wf'],
  ['wf', 'Steps', 'Failed'],
  ['wf[0]', 'StepGroup', 'Failed', 'wf'],
  ['wf[0].a', 'Retry', 'Succeeded', 'wf'],
  ['wf[0].a(1)', 'Pod', 'Succeeded', 'wf'],
  ['wf[0].b', 'Pod', 'Succeeded', 'wf'],
  ['wf[0].c', 'Retry', 'Failed', 'wf'],
  ['wf[0].c(0)', 'Pod', 'Failed', 'wf'],
  ['wf[0].c(1)', 'Pod', 'Failed', 'wf'],
  ['wf.onExit', 'Pod', 'Running'],
]);

const drawn = (height: number) =>
  outline(tree.roots, height).map(
    ({ guide, item }) => guide + ('node' in item ? item.label : `${item.count} ${item.what}`),
  );

test('steps nest inside their template, and attempts inside their retry', () => {
  expect(drawn(9)).toEqual([
    'main',
    '├─ a',
    '│  ├─ a(0)',
    '│  └─ a(1)',
    '├─ b',
    '└─ c',
    '   ├─ c(0)',
    '   └─ c(1)',
    'main (exit handler)',
  ]);
});

test('in too few rows, what ended well is folded first', () => {
  expect(drawn(8)).toEqual([
    'main',
    '├─ 2 finished',
    '└─ c',
    '   ├─ c(0)',
    '   └─ c(1)',
    'main (exit handler)',
  ]);
  expect(drawn(4)).toEqual(['main', '├─ 2 finished', '└─ c', '3 more']);
});

test('only the last attempt of a step that stayed failed is to blame', () => {
  expect(tree.rootFailures().map(({ node }) => tree.pathOf(node.id))).toEqual(['c(1)']);
});

test('stored nodes are shown in the order in which they ran, whatever their names', () => {
  const node = (name: string, second: number, ...children: string[]) => [
    name,
    {
      id: name,
      name: `wf.${name}`,
      displayName: name,
      type: 'Pod',
      startedAt: `2026-01-01T00:00:0${second}Z`,
      children,
    },
  ];
  const nodes = [
    node('a', 1),
    node('b(10)', 0, 'a'),
    node('b(2:x.y)', 0, 'a'),
    node('c', 0, 'b(10)', 'b(2:x.y)'),
  ];
  const stored = new StepTree('wf', 'stored');
  stored.update(inRunOrder(Object.fromEntries(nodes)), 0);
  expect(stored.roots.map(({ label }) => label)).toEqual(['c', 'b(2:x.y)', 'b(10)', 'a']);
});

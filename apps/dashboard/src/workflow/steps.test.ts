import { expect, test } from 'vitest';
import { workflow } from '../api/schemas.ts';
import { failuresOf } from './causes.ts';
import { answerOf, pathOf, readableMessage } from './steps.ts';
import { containersOf } from './templates.ts';

/** Each node's id is its name. */
function workflowWith(steps: Record<string, object>, templates: object[] = []) {
  const nodes = Object.entries(steps).map(([id, step]) => [
    id,
    { id, name: id, displayName: id.replace(/^.*\./, ''), type: 'Pod', phase: 'Failed', ...step },
  ]);
  return workflow.parse({
    metadata: { name: 'it', creationTimestamp: '' },
    spec: { templates },
    status: { nodes: Object.fromEntries(nodes) },
  });
}

const retried = { nodeFlag: { retried: true } };
const nested = workflowWith({
  'it(0)': retried,
  'it(0).staging': { boundaryID: 'it(0)' },
  'it(0).staging.approve': { boundaryID: 'it(0).staging' },
  'it(0).production(1)': { boundaryID: 'it(0)', ...retried },
  'it(0).production(1).approve': { boundaryID: 'it(0).production(1)' },
  'it.onExit': { displayName: 'it.onExit' },
  'it.onExit.approve': { boundaryID: 'it.onExit' },
});

test('steps of one name are told apart by the steps that they are inside', () => {
  expect(Object.values(nested.status.nodes).map((step) => pathOf(nested, step))).toEqual([
    'it, attempt 1',
    'staging',
    'staging › approve',
    'production, attempt 2',
    'production, attempt 2 › approve',
    'it.onExit',
    'it.onExit › approve',
  ]);
});

test.for([
  ["child 'it(0).staging.approve' failed", 'The step staging › approve failed'],
  ["child 'unknown' failed", "child 'unknown' failed"],
] as const)('the message %s', ([message, shown]) => {
  expect(readableMessage(nested, message)).toBe(shown);
});

const asks = { outputs: { parameters: [{ name: 'a', valueFrom: { supplied: {} } }] } };
test.for([
  ['a gate', 'Approved', 'Succeeded', { suspend: {} }],
  ['a gate', 'Rejected', 'Failed', { suspend: {} }],
  ['a pause', 'Skipped', 'Succeeded', { suspend: { duration: '1h' } }],
  ['a timed question', 'Approved', 'Succeeded', { suspend: { duration: '1h' }, ...asks }],
] as const)('%s is %s', ([, answer, phase, template]) => {
  const it = workflowWith({ it: { type: 'Suspend', phase, templateName: 't' } }, [
    { name: 't', ...template },
  ]);
  expect(Object.values(it.status.nodes).map((step) => answerOf(it, step))).toEqual([answer]);
});

test.for([
  ['Failed', 'Failed', ['it'], ['it.onExit']],
  ['Failed', 'Succeeded', ['it'], []],
  ['Succeeded', 'Failed', ['it.onExit'], []],
] as const)('steps that %s, and an exit handler that %s', ([main, exit, causes, afterwards]) => {
  const failures = failuresOf(workflowWith({ it: { phase: main }, 'it.onExit': { phase: exit } }));
  expect(failures).toMatchObject({
    causes: causes.map((id) => ({ id })),
    afterwards: afterwards.map((id) => ({ id })),
  });
});

test("a containerSet's log opens on the container that failed", () => {
  const inSet = { type: 'Container', boundaryID: 'it' };
  const it = workflowWith(
    { it: { templateName: 't' }, 'it.a': { ...inSet, phase: 'Succeeded' }, 'it.b': inSet },
    [{ name: 't', containerSet: { containers: [{ name: 'a' }, { name: 'b' }] }, sidecars: [{ name: 's' }] }],
  );
  expect(Object.values(it.status.nodes).map((step) => containersOf(it, step))).toEqual([
    ['b', 'a', 's'],
    ['a'],
    ['b'],
  ]);
});

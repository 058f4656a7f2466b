import type { WorkflowStatus } from '@belay/workflow';
import { expect, test } from 'vitest';
import { mergeStatus } from './conflicts.ts';

/** From `Running: a Pod Succeeded, b Suspend Running`. */
function readStoredStatus(text: string): WorkflowStatus {
  const [phase, list = ''] = text.split(/: ?/);
  const nodes = list
    .split(', ')
    .filter(Boolean)
    .map((node) => node.split(' '))
    .map(([id, type, state]) => [id, { id, type, phase: state }]);
  return Object({ phase: phase || undefined, nodes: Object.fromEntries(nodes) });
}

const ours = readStoredStatus('Running: a Pod Succeeded, b Suspend Running, c Pod Pending');

test.for([
  [
    'lacks a result that we have not stored yet',
    'Running: a Pod Running, b Suspend Running',
    'Succeeded Running Pending',
  ],
  [
    'has resumed a Suspend node',
    'Running: a Pod Running, b Suspend Succeeded',
    'Succeeded Succeeded Pending',
  ],
  ['has lost its status to kubectl replace', ':', 'Succeeded Running Pending'],
  ['has finished a step that we have not', 'Running: c Pod Succeeded', undefined],
  ['has a node that we have not', 'Running: d Pod Pending', undefined],
  ['has ended the workflow', 'Failed: a Pod Succeeded', undefined],
  ['has been reset by argo retry', ': a Pod Succeeded', undefined],
])('a stored object that %s', ([, theirs = '', phases]) => {
  const merged = mergeStatus(ours, readStoredStatus(theirs), true);
  expect(
    merged &&
      Object.values(merged.nodes ?? {})
        .map(({ phase }) => phase)
        .join(' '),
  ).toBe(phases);
});

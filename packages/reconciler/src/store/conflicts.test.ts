import type { WorkflowStatus } from '@belay/workflow';
import { expect, test } from 'vitest';
import { mergeStatus, rebase, resolutionOf } from './conflicts.ts';

/** From `Running: a Pod Succeeded, b Suspend Running`. */
function statusFrom(text: string): WorkflowStatus {
  const [phase, list = ''] = text.split(/: ?/);
  const nodes = list
    .split(', ')
    .filter(Boolean)
    .map((node) => node.split(' '))
    .map(([id, type, state]) => [id, { id, type, phase: state }]);
  return Object({ phase: phase || undefined, nodes: Object.fromEntries(nodes) });
}

const ours = statusFrom('Running: a Pod Succeeded, b Suspend Running, c Pod Pending');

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
  ['has finished a step with another result than ours', 'Running: a Pod Failed', undefined],
  ['has ended the workflow', 'Failed: a Pod Succeeded', undefined],
  ['has been reset by argo retry', ': a Pod Succeeded', undefined],
])('a stored object that %s', ([, theirs = '', phases]) => {
  const merged = mergeStatus(ours, statusFrom(theirs), true);
  expect(
    merged &&
      Object.values(merged.nodes ?? {})
        .map(({ phase }) => phase)
        .join(' '),
  ).toBe(phases);
});

test.for([
  ['has the same result', {}, true],
  ['was rejected', { phase: 'Failed' }, false],
  ['was given another output', { outputs: { parameters: [{ name: 'go', value: 'no' }] } }, false],
] as const)('a Suspend node that timed out while it %s', ([, change, isMerged]) => {
  const outputs = { parameters: [{ name: 'go', value: 'yes' }] };
  const node = { id: 'b', type: 'Suspend', phase: 'Succeeded', finishedAt: '2030-01-01T00:00:00Z', outputs };
  const statusWith = (b: object) => Object({ phase: 'Running', nodes: { b } });
  expect(mergeStatus(statusWith(node), statusWith({ ...node, ...change }), true) !== undefined).toBe(
    isMerged,
  );
});

const deletionTimestamp = '2030-01-01T00:00:00Z';

test.for([
  ['a new label', { labels: { team: 'blue' } }, 'TakeMetadata'],
  ['a new spec or status', { generation: 4 }, 'Rebase'],
  ['a new object of the same name', { uid: 'other' }, 'Reload'],
  ['the completed label', { labels: { 'workflows.argoproj.io/completed': 'true' } }, 'Reload'],
  ['another instance id', { labels: { 'workflows.argoproj.io/controller-instanceid': 'blue' } }, 'Reload'],
  ['a foreground deletion', { deletionTimestamp, finalizers: ['foregroundDeletion'] }, 'Reload'],
  [
    "a deletion that waits for someone's finalizer",
    { deletionTimestamp, finalizers: ['a/b'] },
    'TakeMetadata',
  ],
] as const)('after %s', ([, change, resolution]) => {
  const metadata = { uid: 'uid', generation: 3 };
  expect(resolutionOf({ metadata }, Object({ metadata: { ...metadata, ...change } }), undefined)).toBe(
    resolution,
  );
});

test.for([
  [
    'keeps a step that is not stored yet',
    false,
    'Running',
    'Running: a Pod Running, b Suspend Running',
    'a b c',
  ],
  ['drops it for a suspension', true, 'Running', 'Running: a Pod Running, b Suspend Running', 'a b'],
  ['drops it for a suspension before the first write', true, undefined, ':', 'a b'],
  ['keeps it if the suspension erased the status, since it may have started', true, 'Running', ':', 'a b c'],
] as const)('a rebase %s', ([, suspend, phase, stored, nodes]) => {
  const workflow = Object({ metadata: { annotations: { theirs: '1' } }, spec: { suspend } });
  const snapshot = { labels: {}, annotations: { ours: '1' }, status: ours };
  const amendment = rebase({ metadata: {}, status: { phase } }, snapshot, {
    workflow,
    status: statusFrom(stored),
  });
  expect(Object.keys(amendment?.status.nodes ?? {}).join(' ')).toBe(nodes);
  expect(amendment?.workflow).toEqual({
    metadata: { annotations: { theirs: '1', ours: '1' } },
    spec: { suspend },
  });
});

import { expect, test } from 'vitest';
import { hasMetadataOf, withSnapshot } from './apply-snapshot.ts';

const snapshot = {
  labels: { phase: 'Running' },
  annotations: { attempt: '2' },
  status: { phase: 'Running', nodes: {} },
} as const;

test("the object to write keeps other writers' fields, and drops what an earlier ending left", () => {
  const stored = {
    metadata: { resourceVersion: '7', labels: { team: 'blue', 'belay/clean-up-at': '1' } },
    spec: { suspend: true },
    status: { phase: 'Failed', compressedNodes: 'old', estimatedDuration: 3 },
  };
  expect(withSnapshot(stored, snapshot, ['a', 'b'])).toEqual({
    metadata: {
      resourceVersion: '7',
      labels: { team: 'blue', phase: 'Running' },
      annotations: { attempt: '2' },
    },
    spec: { suspend: true },
    status: {
      phase: 'Running',
      nodes: {},
      estimatedDuration: 3,
      conditions: [{ type: 'SpecWarning', status: 'True', message: 'a; b' }],
    },
  });
});

test.for([
  [{ labels: { phase: 'Running', team: 'blue' }, annotations: { attempt: '2' } }, true],
  [{ labels: { phase: 'Running' } }, false],
  [{ labels: { phase: 'Pending' }, annotations: { attempt: '2' } }, false],
] as const)("%j has the engine's metadata: %s", ([metadata, has]) => {
  expect(hasMetadataOf({ metadata }, snapshot)).toBe(has);
});

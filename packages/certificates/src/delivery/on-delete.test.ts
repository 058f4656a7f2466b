import { expect, test } from 'vitest';
import { onDeleteProgress, restartAnnotation } from './on-delete.ts';

/** Such as `db-1 new down`. */
function pod(words: string) {
  const [name, ...is] = words.split(' ');
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name,
      ownerReferences: [{ uid: is.includes('foreign') ? 'other' : 'db' }],
      annotations: { [restartAnnotation]: is.includes('new') ? 'now' : 'earlier' },
      deletionTimestamp: is.includes('terminating') ? '2030-01-01T00:00:00Z' : undefined,
    },
    status: {
      phase: 'Running',
      conditions: [{ type: 'Ready', status: is.includes('down') ? 'False' : 'True' }],
    },
  };
}

test.for([
  [['db-10', 'db-2'], 2, 'db-2'],
  [['db-0', 'db-1 down'], 2, 'db-1'],
  [['db-0 new', 'db-1'], 2, 'db-1'],
  [['db-0 new down', 'db-1'], 2, 'wait'],
  [['db-0 terminating', 'db-1'], 2, 'wait'],
  [['db-1'], 2, 'wait'],
  [['db-0', 'db-1'], 1, 'wait'],
  [['db-0 new', 'db-1 new down'], 2, 'wait'],
  [['db-0 new', 'db-1 new', 'web foreign'], 2, 'done'],
] as const)(
  'with the pods %j and generation %i of 2 observed: %s',
  ([pods, observedGeneration, expected]) => {
    const workload = {
      metadata: { uid: 'db', generation: 2 },
      spec: { replicas: 2 },
      status: { observedGeneration },
    };
    const { done, next } = onDeleteProgress(workload, pods.map(pod), 'now');
    expect(done ? 'done' : (next?.metadata.name ?? 'wait')).toBe(expected);
  },
);

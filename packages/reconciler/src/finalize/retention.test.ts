import { expect, test } from 'vitest';
import { cleanUpLabelFor, isGarbage } from './retention.ts';
import { firstDueAt } from './stages.ts';

const firstCleanUp = (retention, status) =>
  cleanUpLabelFor(firstDueAt({ retention, status, wasForced: false }));

const finishedAt = '1970-01-01T00:16:40Z';

test.for([
  [{}, 'Succeeded', 'never'],
  [{ ttlStrategy: { secondsAfterCompletion: 0 } }, 'Failed', '1000'],
  [{ ttlStrategy: { secondsAfterCompletion: 60, secondsAfterSuccess: 5 } }, 'Succeeded', '1005'],
  [{ ttlStrategy: { secondsAfterCompletion: 60, secondsAfterSuccess: 5 } }, 'Failed', '1060'],
  [{ ttlStrategy: { secondsAfterFailure: 7 } }, 'Error', '1007'],
  [{ ttlStrategy: { secondsAfterFailure: 7 } }, 'Succeeded', 'never'],
  [
    { podGC: { strategy: 'OnWorkflowCompletion' }, ttlStrategy: { secondsAfterCompletion: 60 } },
    'Failed',
    '1005',
  ],
  [{ podGC: { strategy: 'OnPodSuccess', deleteDelayDuration: '2m' } }, 'Succeeded', '1120'],
] as const)('%j, %s at second 1000, is first cleaned up at %s', ([spec, phase, at]) => {
  expect(firstCleanUp(spec, { phase, finishedAt })).toBe(at);
});

test('nothing is cleaned up while a workflow runs', () => {
  expect(firstCleanUp({ ttlStrategy: { secondsAfterCompletion: 0 } }, { phase: 'Running' })).toBe('never');
});

test.for([
  // Whether it takes a good step's pod while running, then a bad step's after a failure and after a success.
  ['', [false, false, false]],
  ['OnPodCompletion', [true, true, true]],
  ['OnPodSuccess', [true, false, false]],
  ['OnWorkflowCompletion', [false, true, true]],
  ['OnWorkflowSuccess', [false, false, true]],
] as const)('podGC %j', ([strategy, taken]) => {
  const moments = [
    ['Succeeded', 'Running'],
    ['Failed', 'Failed'],
    ['Failed', 'Succeeded'],
  ] as const;
  expect(
    moments.map(([step, workflow]) => isGarbage({ podGC: { strategy } }, {}, { phase: step }, workflow)),
  ).toEqual(taken);
});

test.for<[object, boolean]>([
  [{ matchLabels: { tier: 'web' } }, true],
  [{ matchLabels: { tier: 'db' } }, false],
  [{ matchExpressions: [{ key: 'tier', operator: 'In', values: ['web'] }] }, true],
  [{ matchExpressions: [{ key: 'tier', operator: 'NotIn', values: ['web'] }] }, false],
  [{ matchExpressions: [{ key: 'keep', operator: 'NotIn', values: ['true'] }] }, true],
  [{ matchExpressions: [{ key: 'keep', operator: 'Exists' }] }, false],
  [{ matchExpressions: [{ key: 'constructor', operator: 'DoesNotExist' }] }, true],
])('the selector %j', ([labelSelector, taken]) => {
  const spec = { podGC: { strategy: 'OnPodCompletion', labelSelector } } as const;
  expect(isGarbage(spec, { metadata: { labels: { tier: 'web' } } }, { phase: 'Succeeded' }, 'Running')).toBe(
    taken,
  );
});

test.for([
  [[], false],
  [[{ name: 'main-logs' }], true],
] as const)(
  'a pod whose log is to be archived, with the artifacts %j, is garbage: %s',
  ([artifacts, taken]) => {
    const pod = { metadata: { annotations: { 'belay/archives-logs': 'true' } } };
    expect(
      isGarbage(
        { podGC: { strategy: 'OnPodCompletion' } },
        pod,
        { phase: 'Error', outputs: { artifacts } },
        'Running',
      ),
    ).toBe(taken);
  },
);

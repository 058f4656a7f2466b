import { expect, test } from 'vitest';
import { isRestartable } from './replacement.ts';

const settings = { executor: {}, images: new Map(), failedPodRestart: { enabled: true, maxRestarts: 2 } };
const pod = (reason: string, state?, initExit?: number) => ({
  metadata: {},
  spec: { initContainers: [{ name: 'prepare' }] },
  status: {
    phase: 'Failed',
    reason,
    containerStatuses: state && [{ name: 'main', state }],
    initContainerStatuses:
      initExit === undefined ? [] : [{ name: 'prepare', state: { terminated: { exitCode: initExit } } }],
  },
});
const unknown = { terminated: { exitCode: 137, reason: 'ContainerStatusUnknown' } };

test.for([
  ['that the kubelet did not admit', pod('NodeAffinity'), true],
  ['that did not fit its node', pod('OutOfcpu'), true],
  ['evicted while it waited', pod('Evicted', { waiting: {} }), true],
  ['evicted during an init container', pod('Evicted', unknown, 137), true],
  ['evicted at an unknown point', pod('Evicted', unknown, 0), false],
  [
    'evicted while it ran',
    pod('Evicted', { terminated: { exitCode: 143, startedAt: '2024-01-01T00:00:00Z' } }),
    false,
  ],
  ['past its deadline', pod('DeadlineExceeded', { waiting: {} }), false],
] as const)('a pod %s', ([, given, isRestarted]) => {
  expect(isRestartable(given, 1, settings)).toBe(isRestarted);
  expect(isRestartable(given, 2, settings)).toBe(false);
  expect(isRestartable(given, 0, { ...settings, failedPodRestart: undefined })).toBe(false);
});

import { expect, test } from 'vitest';
import { isLive, judgePod, pastDeadline, podDeleted } from './verdict.ts';

const at = (second: number) => new Date(Date.UTC(2024, 0, 1, 0, 0, second)).toISOString();
const exited = (name: string, exitCode: number, second = 5, more = {}) => ({
  name,
  state: {
    terminated: { exitCode, reason: exitCode ? 'Error' : 'Completed', finishedAt: at(second), ...more },
  },
});
const running = (name: string) => ({ name, state: { running: {} } });
const waiting = (name: string, reason: string, message?: string) => ({
  name,
  state: { waiting: { reason, message } },
});
const pod = (
  phase: string,
  containerStatuses: object[],
  { metadata = {}, spec = {}, ...status }: Record<string, unknown> = {},
) =>
  JSON.parse(
    JSON.stringify({ metadata, spec, status: { phase, startTime: at(0), containerStatuses, ...status } }),
  );

const deleted = { metadata: { deletionTimestamp: at(40), deletionGracePeriodSeconds: 30 } };
const limited = { spec: { activeDeadlineSeconds: 10 } };
const overdue = { ...limited, reason: 'DeadlineExceeded' };
const ours = { reason: 'DeadlineExceeded', spec: { activeDeadlineSeconds: 1 } };
const marked = { ...ours, metadata: { annotations: { 'belay/main-ended': 'true' } } };
const succeeded = { phase: 'Succeeded', exit: { code: 0 } };
const failed = (message: string) => ({ state: 'ended', phase: 'Failed', reason: 'ContainerFailed', message });
const disrupted = (reason: string) => ({
  conditions: [{ type: 'DisruptionTarget', status: 'True', reason, message: 'why' }],
});
const unscheduled = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no room' };

test.each([
  ['over while Pending, and perhaps evicted', pod('Pending', [exited('main', 0)]), { state: 'running' }],
  [
    'over by itself while Pending',
    pod('Pending', [exited('main', 0)], {
      conditions: [{ type: 'PodReadyToStartContainers', status: 'True' }],
    }),
    succeeded,
  ],
  [
    'over by itself, with its sandbox still there',
    pod('Running', [exited('main', 0)], {
      conditions: [{ type: 'PodReadyToStartContainers', status: 'True' }],
    }),
    succeeded,
  ],
  [
    'torn down, and not yet said to be evicted',
    pod('Running', [exited('main', 0)], {
      conditions: [{ type: 'PodReadyToStartContainers', status: 'False' }],
    }),
    { state: 'running' },
  ],
  ['new', pod('Pending', []), { state: 'pending', message: undefined }],
  [
    'unscheduled',
    pod('Pending', [], { conditions: [unscheduled] }),
    { state: 'pending', message: 'Unschedulable: no room' },
  ],
  [
    'held up by an init image',
    pod('Pending', [waiting('main', 'PodInitializing')], {
      initContainerStatuses: [waiting('init', 'ErrImagePull', 'gone')],
    }),
    { state: 'pending', message: 'ErrImagePull: gone' },
  ],
  [
    'running without its sidecar',
    pod('Pending', [running('main'), waiting('side', 'ErrImagePull')]),
    { state: 'running' },
  ],
  ['done before its phase', pod('Running', [exited('main', 0), running('side')]), succeeded],
  [
    'failed',
    pod('Failed', [exited('main', 2, 5, { message: 'why' })]),
    { ...failed('main: Error (exit code 2)'), exit: { code: 2, message: 'why' } },
  ],
  [
    'out of memory',
    pod('Failed', [exited('main', 137, 5, { reason: 'OOMKilled' })]),
    failed('main: OOMKilled (exit code 137)'),
  ],
  [
    'unable to start',
    pod('Failed', [exited('main', 128, 5, { reason: 'StartError' })]),
    { exit: { code: 64 } },
  ],
  [
    'with a sidecar that failed first',
    pod('Failed', [exited('main', 0), exited('side', 1, 2)]),
    failed('side: Error (exit code 1)'),
  ],
  ['with a sidecar that failed after', pod('Failed', [exited('main', 0), exited('side', 1, 9)]), succeeded],
  [
    'with a sidecar that was told to stop',
    pod('Failed', [exited('main', 0), exited('side', 143, 2)]),
    succeeded,
  ],
  [
    'with a broken init container',
    pod('Failed', [], { initContainerStatuses: [exited('fetch', 1)] }),
    failed('fetch: Error (exit code 1)'),
  ],
  [
    'with our init container broken',
    pod('Failed', [], { initContainerStatuses: [exited('init', 1)] }),
    { phase: 'Error', reason: 'ContainerFailed' },
  ],
  [
    'evicted',
    pod('Failed', [exited('main', 0)], { reason: 'Evicted', message: 'disk' }),
    { ...failed('Evicted: disk'), reason: 'PodEvicted' },
  ],
  [
    'evicted, whose phase says that it succeeded',
    pod('Succeeded', [exited('main', 0)], { reason: 'Evicted', message: 'disk' }),
    { ...failed('Evicted: disk'), reason: 'PodEvicted' },
  ],
  [
    'that exits 0 when its node shuts down',
    pod('Succeeded', [exited('main', 0)], disrupted('TerminationByKubelet')),
    { ...failed('TerminationByKubelet: why'), reason: 'PodEvicted' },
  ],
  [
    'whose eviction never led to a deletion',
    pod('Succeeded', [exited('main', 0)], disrupted('EvictionByEvictionAPI')),
    succeeded,
  ],
  ['being deleted', pod('Running', [running('main')], deleted), podDeleted],
  ['that exits 0 on deletion', pod('Succeeded', [exited('main', 0, 11)], deleted), podDeleted],
  ['deleted after its end', pod('Succeeded', [exited('main', 0)], deleted), succeeded],
  ['past its deadline', pod('Failed', [exited('main', 143, 10)], overdue), pastDeadline],
  [
    'that exits 0 on its deadline, before its phase says so',
    pod('Running', [exited('main', 0, 10)], limited),
    pastDeadline,
  ],
  ['that exits 0 on a deadline of a second', pod('Failed', [exited('main', 0)], ours), pastDeadline],
  [
    'whose sidecar alone met the deadline',
    pod('Failed', [exited('main', 0), exited('side', 137, 40)], overdue),
    succeeded,
  ],
  ['whose sidecars we ended after a success', pod('Failed', [exited('main', 0)], marked), succeeded],
  [
    'whose sidecars we ended after a failure',
    pod('Failed', [exited('main', 3)], marked),
    { phase: 'Failed', exit: { code: 3 } },
  ],
])('a pod %s', (_, given, verdict) => {
  expect(judgePod(given)).toMatchObject(verdict);
});

test.each([
  [pod('Pending', []), true],
  [pod('Running', [exited('main', 0), running('side')]), true],
  [pod('Running', [exited('main', 0)]), false],
  [pod('Failed', []), false],
])('a pod is live until all its containers have ended (%#)', (given, live) => {
  expect(isLive(given)).toBe(live);
});

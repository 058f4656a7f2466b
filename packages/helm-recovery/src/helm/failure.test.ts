import { expect, test } from 'vitest';
import { classify } from './failure.ts';

const calm = { killed: false, outage: false, leftPending: false, unavailableGroups: ['metrics.k8s.io'] };
const noMatch = (version: string) =>
  `resource mapping not found: no matches for kind "K" in version "${version}"`;

test.for([
  // The error, then its class without an outage and with one.
  [
    'Kubernetes cluster unreachable: dial tcp 10.0.0.1:6443: connect: connection refused',
    'transient',
    'interrupted',
  ],
  ['etcdserver: leader changed', 'transient', 'interrupted'],
  ['Patch "https://k8s/x": EOF', 'transient', 'interrupted'],
  ['failed calling webhook "a.b": no endpoints available for service "a"', 'transient', 'interrupted'],
  ['context canceled', 'interrupted', 'interrupted'],
  ['timed out waiting for the condition', 'permanent', 'interrupted'],
  ['context deadline exceeded', 'permanent', 'interrupted'],
  ['words never seen before', 'permanent', 'interrupted'],
  [
    'kubernetes cluster unreachable: x509: certificate signed by unknown authority',
    'permanent',
    'interrupted',
  ],
  ['secrets is forbidden: User "ci" cannot list resource "secrets"', 'permanent', 'interrupted'],
  [noMatch('metrics.k8s.io/v1beta1'), 'transient', 'interrupted'],
  [noMatch('policy/v1beta1'), 'permanent', 'interrupted'],
  ['another operation (install/upgrade/rollback) is in progress', 'contested', 'contested'],
  ['release: already exists', 'contested', 'contested'],
  ['cannot re-use a name that is still in use', 'contested', 'contested'],
  ['cannot reuse a name that is still in use', 'contested', 'contested'],
  ['Service "a" is invalid: spec.ports: Required value && connection refused', 'permanent', 'permanent'],
  ['jobs.batch "migrate" already exists', 'permanent', 'permanent'],
  ['Apply failed with 2 conflicts', 'permanent', 'permanent'],
  ['pre-upgrade hooks failed: job migrate failed: BackoffLimitExceeded', 'permanent', 'permanent'],
  [
    'execution error at (web/templates/a.yaml:1:3): connection refused is not a valid mode',
    'permanent',
    'permanent',
  ],
  ['failed to parse values.yaml: yaml: line 2', 'input', 'input'],
])('%s', ([error, ...classes]) => {
  const stderr = `Error: UPGRADE FAILED: ${error}\n`;
  expect([false, true].map((outage) => classify({ ...calm, stderr, outage }))).toEqual(classes);
});

test('an error that Helm only logged does not make a later one transient', () => {
  const stderr =
    'E0101 memcache.go:287] the server is currently unable to handle the request\nError: hook failed\n';
  expect(classify({ ...calm, stderr })).toBe('permanent');
});

test('a timeout that Helm could not record means that the server was away', () => {
  expect(classify({ ...calm, stderr: 'Error: timed out waiting for the condition', leftPending: true })).toBe(
    'transient',
  );
});

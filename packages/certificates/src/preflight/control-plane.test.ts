import { expect, test } from 'vitest';
import { podsToRestart } from '../delivery/static-pods.ts';
import { expectRefusal, planWith } from '../pki.fixture.ts';
import { checkControlPlane } from './control-plane.ts';

const node = { name: 'one', folder: 'one' };
const commands = {
  etcd: ['--cert-file=/k/pki/etcd/server.crt', '--trusted-ca-file=/k/pki/etcd/ca.crt'],
  api: ['--tls-cert-file=/k/pki/apiserver.crt', '--client-ca-file=/k/pki/ca.crt'],
  scheduler: ['--kubeconfig=/k/scheduler.conf'],
};
const specOf = (command: string[], image = 'registry.k8s.io/server:1') => ({
  containers: [{ image, command }],
});
const pods = Object.entries(commands).map(([name, command]) => ({
  node,
  file: `one/manifests/${name}.yaml`,
  manifest: { metadata: { name }, spec: specOf(command) },
  namespace: 'kube-system',
  name: `${name}-one`,
}));
const mirror = (nodeName: string, image?: string) => ({
  metadata: { name: `api-${nodeName}` },
  spec: { nodeName, ...specOf(commands.api, image) },
});
const phaseWriting = (files: string, more = {}) =>
  Object({
    name: 'issue',
    deliveries: files.split(' ').map((file) => ({ location: { file } })),
    kubeconfigs: [],
    hooks: [],
    ...more,
  });

test.for([
  ['one/scheduler.conf', 'scheduler-one'],
  ['one/pki/ca.crt', 'api-one'],
  ['one/pki/etcd/ca.crt one/pki/apiserver.crt', 'etcd-one api-one'],
  ['one/pki/etcd/server.crt one/pki/apiserver.crt', 'api-one'],
  ['one/pki/etcd/server.crt', 'etcd-one'],
  ['one-more/scheduler.conf', ''],
] as const)('writing %s restarts "%s"', ([files, expected]) => {
  expect(
    podsToRestart(phaseWriting(files), pods, '/plan')
      .map(({ name }) => name)
      .join(' '),
  ).toBe(expected);
});

function check({
  kind = 'leaves',
  hooks = [],
  nodes = ['one'],
  mirrors = [mirror('one')],
  ...seen
}: Record<string, unknown>) {
  const plan = { ...planWith(), controlPlaneNodes: [node] };
  const observed = { folder: '/plan', pods, live: Object({ nodes, mirrors }), ...seen };
  return checkControlPlane(plan, phaseWriting('one/scheduler.conf', { hooks }), Object({ kind }), observed);
}

test.for([
  [{}, undefined],
  [{ mirrors: [mirror('one', 'mirror.example/server:1')] }, undefined],
  [{ mirrors: [mirror('one', 'registry.k8s.io/server:2')] }, 'is not what one/manifests/api.yaml says'],
  [{ pods: pods.slice(2) }, 'has no manifest'],
  [{ pods: [] }, 'no static pod to restart'],
  [{ pods: [], hooks: ['issue'] }, undefined],
  [{ nodes: ['other'] }, 'no such node'],
  [{ kind: 'serviceAccountKey', mirrors: [mirror('two')] }, 'lacks the control-plane nodes two'],
] as const)('a node that is %j', ([seen, message]) => expectRefusal(() => check(seen), message));

test('a rotation of leaves names the control-plane nodes that it does not renew', () => {
  expect([check({}), check({ mirrors: [mirror('two')] })]).toEqual([
    [],
    [expect.stringContaining('nodes two are not in the plan')],
  ]);
});

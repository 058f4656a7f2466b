import { argoFlagsTaken, argoFlagsWithoutEffect, readArgoFlags } from '@belay/reconciler';
import { afterEach, expect, test, vi } from 'vitest';
import { namespacesOf, parseOptions } from './options.ts';

afterEach(() => void vi.restoreAllMocks().unstubAllEnvs());

test('by default it listens on loopback, elects a leader and needs no pods for resource steps', () => {
  expect(parseOptions([])).toEqual({
    host: '127.0.0.1',
    port: 9090,
    qps: 500,
    ssoDelegation: false,
    leaderElection: true,
    leaseSeconds: 10,
    resourceSteps: 'auto',
    logLevel: 'info',
    isArgoStandIn: false,
    ignored: [],
  });
});

test.for([
  ['--qps 0.5 --port 0', { qps: 0.5, port: 0 }],
  ['-n team-a --instance-id Belay_1.x', { namespace: 'team-a', instanceId: 'Belay_1.x' }],
  ['--configmap argo/settings', { configmap: 'argo/settings' }],
  ['--no-leader-election --resource-steps pod', { leaderElection: false, resourceSteps: 'pod' }],
  ['--tls-cert a --tls-key b', { tlsCert: 'a', tlsKey: 'b' }],
] as const)('takes %s', ([line, options]) => {
  expect(parseOptions(line.split(' '))).toMatchObject(options);
});

test.for([
  ['--qps 0', 'a number above 0'],
  ['--qps 0.0', 'a number above 0'],
  ['--lease-seconds 9', 'from 10 to 999'],
  ['--port http', 'a port'],
  ['--namespace=', 'a namespace'],
  ['--instance-id a,b', "a label's value"],
  ['--configmap a/b/c', 'NAME or NAMESPACE/NAME'],
  ['--executor-image-pull-policy always', 'Always, IfNotPresent, Never'],
  ['--tls-cert a', 'give both'],
  ['--tls-key b', 'give both'],
  ['--namespaced=maybe', 'true or false'],
  ['--executor-image quay.io/argoproj/argoexec:v3', "Argo's executor"],
  ['--insecure --tls-cert a --tls-key b', 'cannot be used with'],
] as const)('exits with 2 on %s', ([line, message]) => {
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  vi.spyOn(process, 'exit').mockImplementation((status) => {
    throw new Error(`exit ${status}`);
  });
  expect(() => parseOptions(line.split(' '))).toThrow('exit 2');
  expect(stderr).toHaveBeenCalledWith(expect.stringContaining(message));
});

test.for([
  ['-n a', false, { own: 'pod', watched: 'a' }],
  ['--namespaced', false, { own: 'pod', watched: 'pod' }],
  ['--namespaced=false --managed-namespace b', true, { own: 'pod', watched: undefined }],
  ['--namespaced --managed-namespace b', true, { own: 'pod', watched: 'b' }],
  ['-n a', true, { own: 'a', watched: undefined }],
  ['-n a --namespaced', true, { own: 'a', watched: 'a' }],
] as const)("the namespaces of %s, in Argo's place: %s", ([line, isStandIn, namespaces]) => {
  expect(namespacesOf(parseOptions(line.split(' '), isStandIn), 'pod')).toEqual(namespaces);
});

test("only in Argo's place does it take Argo's defaults and variables", () => {
  vi.stubEnv('ARGO_NAMESPACED', 'true').stubEnv('LEADER_ELECTION_DISABLE', 'true');
  const args = ['--loglevel', 'debug', '--workflow-workers=8', '--executor-plugins'];
  const always = { logLevel: 'debug', ignored: ['--workflow-workers', '--executor-plugins'] };
  expect(parseOptions(args, true)).toMatchObject({
    ...always,
    configmap: 'workflow-controller-configmap',
    host: '0.0.0.0',
    leaderElection: false,
    namespaced: true,
  });
  expect(parseOptions(args)).toMatchObject({ ...always, host: '127.0.0.1', leaderElection: true });
  expect(parseOptions(args).namespaced).toBeUndefined();
});

test('it takes each flag that the migration check says it takes', () => {
  const flags = [...argoFlagsTaken, ...argoFlagsWithoutEffect];
  const args = flags.flatMap((flag) =>
    `--${flag
      .replace(/ \[.*/, '')
      .replace(/<.*\|(\w+)>/, '$1')
      .replace(/<.*/, '7')}`.split(' '),
  );
  expect(readArgoFlags(args, new Map()).size).toBe(flags.length);
  expect(parseOptions(args, true).ignored).toHaveLength(argoFlagsWithoutEffect.length);
});

import { join } from 'node:path';
import { test } from 'vitest';
import { configMap, scratchFolder } from '../../harness/belay.fixture.ts';
import { writeChart } from '../../harness/helm.ts';
import { busyboxImage } from '../../harness/node/cluster.ts';
import {
  executorRule,
  helm,
  messagesOf,
  nodesOf,
  outputsOf,
  polling,
  restrictedNamespace,
  rule,
  workflow,
} from './namespace.fixture.ts';

const configMaps = rule('', 'configmaps', 'get list watch create patch');
const securityContext = {
  runAsNonRoot: true,
  runAsUser: 1234,
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ['ALL'] },
  seccompProfile: { type: 'RuntimeDefault' },
};
const busybox = { image: busyboxImage, securityContext, resources: { limits: { memory: '32Mi' } } };
const gate = (data = {}) => ({
  name: 'gate',
  resource: {
    action: 'create',
    successCondition: 'data.open == yes',
    manifest: configMap({ name: 'gate' }, data),
  },
  outputs: { parameters: [{ name: 'note', globalName: 'note', valueFrom: { jsonPath: '{.data.note}' } }] },
});
const opening = 'patch configmap/gate --patch={"data":{"open":"yes"}}';

test.concurrent("a resource step without a pod has its account's rights, not the controller's", async ({
  expect,
}) => {
  const ns = await restrictedNamespace('rights', [configMaps]);
  const allowed = await ns.submit(workflow([gate({ open: 'yes', note: 'hello' })]));
  const denied = await ns.submit(workflow([{ name: 'peek', resource: { action: 'get', flags: ['pods'] } }]));

  expect(outputsOf(await ns.succeeded(allowed))).toEqual({ note: 'hello' });
  expect(messagesOf(await ns.ended(denied))).toContain(`${ns.namespace}:runner" cannot list resource "pods"`);
  expect((await ns.get('pods')).items).toEqual([]);
  await expect.poll(() => ns.kubectl('get events'), polling).toContain('WorkflowSucceeded');
});

test.concurrent("an executor reports under Argo's Role, ends on SIGTERM, and is replaced", async ({
  expect,
}) => {
  const ns = await restrictedNamespace('executor', [executorRule, configMaps]);
  // Too long for a termination message, so only a WorkflowTaskResult can carry it.
  const note = 'n'.repeat(10_000);
  // Were SIGTERM ignored, the pod would outlast the test.
  const podSpecPatch = '{"terminationGracePeriodSeconds": 3600, "dnsPolicy": "Default"}';
  const name = await ns.submit(workflow([gate({ note })], { podSpecPatch }));
  await expect.poll(async () => messagesOf(await ns.get(`workflow/${name}`)), polling).toContain('data.open');

  const [first] = await ns.podsOf(name);
  await ns.kubectl(`delete pod/${first.metadata.name}`);
  await ns.kubectl(opening);
  expect(outputsOf(await ns.succeeded(name))).toEqual({ note });
  const [second] = await ns.podsOf(name);
  expect(second.metadata.uid).not.toBe(first.metadata.uid);
  await expect.poll(async () => (await ns.get('workflowtaskresults')).items, polling).toEqual([]);
});

test.concurrent('a Helm step installs a release', async ({ expect, onTestFinished }) => {
  const ns = await restrictedNamespace('helm', [
    executorRule,
    configMaps,
    rule('', 'secrets', 'get list watch create update patch delete'),
    rule('coordination.k8s.io', 'leases', 'get create update delete'),
  ]);
  const folder = scratchFolder({ onTestFinished });
  const chart = await writeChart(
    folder,
    'web',
    configMap({ name: 'web' }, { colour: '{{ .Values.colour }}' }),
  );
  await helm(4, ['package', chart, `--destination=${folder}`]);
  await ns.kubectl(`create configmap chart --from-file=${join(folder, 'web-1.0.0.tgz')}`);
  const deploy = {
    name: 'deploy',
    plugin: { helm: { name: 'web', chart: '/charts/web-1.0.0.tgz', values: { colour: 'teal' } } },
    outputs: { parameters: ['revision', 'status'].map((name) => ({ name, globalName: name })) },
  };
  const podSpecPatch = JSON.stringify({
    volumes: [{ name: 'chart', configMap: { name: 'chart' } }],
    containers: [{ name: 'main', volumeMounts: [{ name: 'chart', mountPath: '/charts' }] }],
  });

  const finished = await ns.succeeded(await ns.submit(workflow([deploy], { podSpecPatch })));
  expect(outputsOf(finished)).toEqual({ revision: '1', status: 'deployed' });
  expect((await ns.get('configmap/web')).data).toEqual({ colour: 'teal' });
});

test.concurrent("a script's result and file reach a container, with no rights at all", async ({ expect }) => {
  const ns = await restrictedNamespace('script');
  const words = '{{steps.write.outputs.result}} {{steps.write.outputs.parameters.file}}';
  const templates = [
    {
      name: 'main',
      steps: [
        [{ name: 'write', template: 'write' }],
        [{ name: 'say', template: 'say', arguments: { parameters: [{ name: 'words', value: words }] } }],
      ],
    },
    {
      name: 'write',
      script: {
        ...busybox,
        command: ['sh'],
        source:
          'echo hello; echo noise >&2; echo world > /out/word; head -c 9000 /dev/urandom | base64 > /out/big',
        volumeMounts: [{ name: 'out', mountPath: '/out' }],
      },
      outputs: {
        parameters: [
          { name: 'file', valueFrom: { path: '/out/word' } },
          // This one travels in the pod's log, which the controller has to be allowed to read.
          { name: 'big', globalName: 'big', valueFrom: { path: '/out/big' } },
        ],
      },
    },
    {
      name: 'say',
      inputs: { parameters: [{ name: 'words' }] },
      container: { ...busybox, command: ['echo', '{{inputs.parameters.words}}'] },
    },
  ];
  const name = await ns.submit(workflow(templates, { volumes: [{ name: 'out', emptyDir: {} }] }));

  expect(Buffer.from(outputsOf(await ns.succeeded(name)).big, 'base64')).toHaveLength(9000);
  const plain = (await ns.podsOf(name)).find(({ spec }) => spec.initContainers === undefined);
  expect(await ns.kubectl(`logs ${plain.metadata.name}`)).toBe('hello world\n');
});

test.concurrent('a parent waits for its child, and stopping it deletes the child', async ({ expect }) => {
  const ns = await restrictedNamespace('family', [
    rule('argoproj.io', 'workflows', 'get list watch create delete'),
  ]);
  const parentOf = (name: string, suspend: object) =>
    workflow([
      {
        name: 'child',
        annotations: { 'belay/on-stop': 'delete' },
        resource: {
          action: 'create',
          successCondition: 'status.phase == Succeeded',
          manifest: JSON.stringify({ ...workflow([{ name: 'pause', suspend }]), metadata: { name } }),
        },
      },
    ]);
  await ns.succeeded(await ns.submit(parentOf('brief', { duration: '1s' })));
  expect(nodesOf(await ns.get('workflow/brief'))).toMatchObject([{ type: 'Suspend', phase: 'Succeeded' }]);

  const parent = await ns.submit(parentOf('endless', {}));
  await expect
    .poll(async () => messagesOf(await ns.get(`workflow/${parent}`)), polling)
    .toContain('saw "Running"');
  await ns.kubectl(`patch workflow/${parent} --type=merge --patch={"spec":{"shutdown":"Stop"}}`);
  expect((await ns.ended(parent)).status.phase).toBe('Failed');
  expect(await ns.kubectl('get workflow/endless --ignore-not-found')).toBe('');
});

test.concurrent('podGC deletes pods, and ttlStrategy the workflow', async ({ expect }) => {
  const ns = await restrictedNamespace('clean-up');
  const nothing = { name: 'nothing', container: { ...busybox, command: ['true'] } };
  const podGC = { strategy: 'OnWorkflowSuccess', deleteDelayDuration: '1s' };
  const collected = await ns.submit(workflow([nothing], { podGC }));
  const ttlStrategy = { secondsAfterSuccess: 1 };
  const expiring = await ns.submit(
    workflow([{ name: 'pause', suspend: { duration: '1s' } }], { ttlStrategy }),
  );

  await ns.succeeded(collected);
  await expect.poll(() => ns.podsOf(collected), polling).toEqual([]);
  await expect.poll(() => ns.kubectl(`get workflow/${expiring} --ignore-not-found`), polling).toBe('');
  await expect
    .poll(() => ns.kubectl(`get workflow/${collected} --show-labels`), polling)
    .toContain('belay/clean-up-at=never');
});

import { parseYaml } from '@belay/core';
import { Engine, readWorkflow } from '@belay/workflow';
import { expect, test } from 'vitest';
import type { PodSettings } from '../environment.ts';
import { commandOf, containerPod } from './container-pod.ts';
import { readTask } from './executor-input.ts';
import { executorPod } from './executor-pod.ts';
import { fitResources } from './fit-resources.ts';

const plain = (value: unknown) => JSON.parse(JSON.stringify(value));
const yaml = (text: string) => plain(parseYaml(`{${text}}`)[0]?.value);
const images = new Map([['known', { entrypoint: ['run'], cmd: ['default'] }]]);

/** The pod of a workflow's only step. Both texts are the insides of YAML maps. */
async function podOf(template: string, spec = '', executor: PodSettings['executor'] = { image: 'executor' }) {
  const document = {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: {
      name: 'wf',
      namespace: 'apps',
      uid: 'u',
      labels: { 'workflows.argoproj.io/controller-instanceid': 'i' },
    },
    spec: { entrypoint: 'main', ...yaml(spec), templates: [{ name: 'main', ...yaml(template) }] },
  };
  const { workflow, problems } = await readWorkflow(document, {
    strict: true,
    aboutToRun: true,
    validators: {},
  });
  const [start] = workflow ? new Engine(workflow, {}, 0).apply({ type: 'tick' }, 0).effects : [];
  if (workflow === undefined || start?.type !== 'start') throw new Error(JSON.stringify(problems));
  const owner = { workflow, stored: true, settings: () => ({ executor, images }) };
  const { step } = start;
  return plain(
    step.kind === 'container'
      ? containerPod(owner, start, step).manifest
      : executorPod(owner, start, step, false),
  );
}

const container = 'container: {image: app, command: [go]}';
const wrapped = `${container}, outputs: {parameters: [{name: f, valueFrom: {path: /f}}]}`;
const resource = 'resource: {action: get, flags: [configmap, a]}';
const names = (items: { name: string }[]) => items.map(({ name }) => name);

test.each([
  ['', 3],
  ['annotations: {belay/cluster: east}, ', 4],
])(
  '%s: only a step in another cluster has the format that an older executor refuses',
  async (fields, format) => {
    const { env } = (await podOf(fields + resource)).spec.containers[0];
    const variables = Object.fromEntries(env.map(({ name, value }) => [name, value]));
    expect(readTask('execute', variables).format).toBe(format);
  },
);

test('a step that needs nothing is a plain pod of one container', async () => {
  expect(await podOf(container, '', {})).toEqual({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: 'wf',
      ownerReferences: [
        { apiVersion: 'argoproj.io/v1alpha1', kind: 'Workflow', name: 'wf', uid: 'u', controller: true },
      ],
      labels: {
        'workflows.argoproj.io/workflow': 'wf',
        'workflows.argoproj.io/completed': 'false',
        'workflows.argoproj.io/controller-instanceid': 'i',
      },
      annotations: {
        'kubectl.kubernetes.io/default-container': 'main',
        'workflows.argoproj.io/node-id': 'wf',
        'workflows.argoproj.io/node-name': 'wf',
        'belay/created-by': 'u/wf/1',
      },
    },
    spec: {
      restartPolicy: 'Never',
      initContainers: [],
      shareProcessNamespace: true,
      containers: [
        {
          name: 'main',
          image: 'app',
          command: ['go'],
          env: expect.arrayContaining([{ name: 'ARGO_NODE_ID', value: 'wf' }]),
          volumeMounts: [{ name: 'belay-argo', mountPath: '/var/run/argo' }],
        },
      ],
      volumes: [{ name: 'belay-argo', emptyDir: {} }],
    },
  });
});

test.each([
  ['serviceAccountName', 'a', 'b'],
  ['automountServiceAccountToken', 'true', 'false'],
  ['nodeSelector', '{a: b}', '{c: d}'],
  ['affinity', '{nodeAffinity: {}}', '{podAffinity: {}}'],
  ['tolerations', '[{key: a}]', '[{key: b}]'],
  ['schedulerName', 'a', 'b'],
  ['securityContext', '{runAsUser: 1}', '{fsGroup: 2}'],
  ['resourceClaims', '[{name: a}]', '[{name: b}]'],
])("%s is the template's, else the spec's", async (field, shared, own) => {
  const [inSpec, inTemplate] = [`${field}: ${shared}`, `${field}: ${own}`];
  expect((await podOf(container, inSpec)).spec[field]).toEqual(yaml(inSpec)[field]);
  expect((await podOf(`${container}, ${inTemplate}`, inSpec)).spec[field]).toEqual(yaml(inTemplate)[field]);
});

test.each([
  ['', 'podResources: {limits: {cpu: 1}}', 'resources: {limits: {cpu: 1}}'],
  ['', 'podPriority: 3, podPriorityClassName: a', 'priority: 3, priorityClassName: a'],
  [
    'priority: 0, priorityClassName: b',
    'podPriority: 3, podPriorityClassName: a',
    'priority: 0, priorityClassName: b',
  ],
  ['hostAliases: [{ip: b}]', 'hostAliases: [{ip: a}]', 'hostAliases: [{ip: a}, {ip: b}]'],
  [
    '',
    'hostNetwork: true, dnsPolicy: None, dnsConfig: {searches: [a]}',
    'hostNetwork: true, dnsPolicy: None, dnsConfig: {searches: [a]}',
  ],
  ['', 'imagePullSecrets: [{name: a}]', 'imagePullSecrets: [{name: a}]'],
  ['activeDeadlineSeconds: 9', '', 'activeDeadlineSeconds: 9'],
  ['nodeSelector: {for: "{{workflow.name}}"}', '', 'nodeSelector: {for: wf}'],
  ['podSpecPatch: "hostname: b"', 'podSpecPatch: "{hostname: a, subdomain: c}"', 'hostname: b, subdomain: c'],
  [
    'podSpecPatch: "containers: [{name: wait, tty: true}, {name: main, tty: true}]"',
    '',
    'containers: [{image: app, tty: true}]',
  ],
  ['podSpecPatch: "initContainers: [{name: init, tty: true}]"', '', 'initContainers: []'],
])('{%s} in a spec with {%s} gives {%s}', async (template, spec, fields) => {
  expect((await podOf(`${container}, ${template}`, spec)).spec).toMatchObject(yaml(fields));
});

test("metadata is the template's over the spec's, and cannot disown the pod", async () => {
  const own =
    'metadata: {labels: {b: own, workflows.argoproj.io/workflow: x}, annotations: {belay/created-by: x}}';
  expect(
    (await podOf(`${container}, ${own}`, 'podMetadata: {labels: {a: shared, b: shared}}')).metadata,
  ).toMatchObject({
    labels: { a: 'shared', b: 'own', 'workflows.argoproj.io/workflow': 'wf' },
    annotations: { 'belay/created-by': 'u/wf/1' },
  });
});

test('a pod gets the volumes that it mounts, and a sidecar may mirror them', async () => {
  const { spec } = await podOf(
    `container: {image: app, volumeMounts: [{name: a, mountPath: /a}]},
     volumes: [{name: a, emptyDir: {}}],
     sidecars: [{name: side, image: s, mirrorVolumeMounts: true, volumeMounts: [{name: b, mountPath: /b}]}],
     podSpecPatch: "containers: [{name: main, volumeMounts: [{name: c, mountPath: /c}]}]"`,
    'volumes: [{name: a, secret: {}}, {name: b, secret: {}}, {name: c, secret: {}}, {name: unused, secret: {}}]',
  );
  expect(names(spec.volumes)).toEqual(['a', 'b', 'c', 'belay-argo']);
  expect(spec.volumes[0]).toEqual({ name: 'a', emptyDir: {} });
  expect(spec.containers[1]).toEqual(
    yaml('name: side, image: s, volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /b}]'),
  );
});

test('a script needs no second container, and its path follows the arguments', async () => {
  const { metadata, spec } = await podOf(
    'script: {image: app, command: [sh], args: [-e], source: "echo {{pod.name}}"}',
    '',
    {},
  );
  expect(metadata.annotations['belay/script']).toBe('echo wf');
  expect(spec).toMatchObject({
    initContainers: [],
    containers: [{ command: ['sh'], args: ['-e', '/argo/staging/script'] }],
  });
});

test.each([
  ['image: known', ['run', 'default']],
  ['image: known, args: [x]', ['run', 'x']],
  ['image: known, args: []', ['run']],
  ['image: known, command: [go]', ['go']],
  ['image: other, args: [x]', undefined],
])('the command of {%s} is %j', (main, command) => {
  expect(commandOf(yaml(main), { executor: {}, images })).toEqual(command);
});

test('an output file without an executor image names the remedy', async () => {
  await expect(podOf(wrapped, '', {})).rejects.toThrow('--executor-image');
});

test("the wrapper comes first, and leaves a user's own init container alone", async () => {
  const { spec } = await podOf(`${wrapped}, initContainers: [{name: init, image: mine}]`);
  expect(spec.initContainers).toMatchObject([
    { name: 'belay-init', image: 'executor' },
    { name: 'init', image: 'mine' },
  ]);
  expect(spec.containers[1].command.at(-1)).toBe('go');
});

test('resources that are given for our containers replace ours, which they might contradict', async () => {
  const resources = { requests: { memory: '64Mi' } };
  const patch = 'podSpecPatch: "initContainers: [{name: init, resources: {requests: {memory: 64Mi}}}]"';
  for (const { spec } of [
    await podOf(wrapped, patch),
    await podOf(wrapped, '', { image: 'executor', resources }),
  ])
    expect(spec.initContainers).toEqual([expect.objectContaining({ image: 'executor', resources })]);
});

test.each([
  ['', true],
  ['securityContext: {runAsUser: 5}', true],
  ['securityContext: {runAsUser: 0}', undefined],
  ['podSpecPatch: "securityContext: {runAsUser: 0}"', undefined],
])('with {%s}, runAsNonRoot is %s for our containers', async (spec, value) => {
  expect((await podOf(wrapped, spec)).spec.initContainers[0].securityContext.runAsNonRoot).toBe(value);
  expect((await podOf(resource, spec)).spec.containers[0].securityContext.runAsNonRoot).toBe(value);
});

test("a resource step acts as the executor's account, and a container does not", async () => {
  const spec = 'serviceAccountName: own, executor: {serviceAccountName: acting}';
  expect((await podOf(resource, spec)).spec.serviceAccountName).toBe('acting');
  expect((await podOf(container, spec)).spec.serviceAccountName).toBe('own');
});

test('with no token mounted, the executor alone gets one, and needs an account for it', async () => {
  const template = `${resource}, automountServiceAccountToken: false, sidecars: [{name: side, image: s}]`;
  const { spec } = await podOf(template, 'executor: {serviceAccountName: acting}');
  expect(names(spec.containers[0].volumeMounts)).toContain('belay-token');
  expect(spec.containers[1]).toEqual({ name: 'side', image: 's' });
  await expect(podOf(template)).rejects.toThrow('executor.serviceAccountName must not be empty');
});

test.each([
  '{name: outer, mountPath: /a}, {name: inner, mountPath: /a/b/}',
  '{name: inner, mountPath: /a/b/}, {name: outer, mountPath: /a}',
])(
  'with the mounts %s, an input artifact goes into the volume that `main` sees at its path',
  async (mounts) => {
    const { spec } = await podOf(
      `container: {image: app, volumeMounts: [${mounts}]},
     volumes: [{name: outer, emptyDir: {}}, {name: inner, emptyDir: {}}],
     inputs: {artifacts: [{name: f, path: /a/b/f, raw: {data: x}}]}`,
    );
    expect(names(spec.initContainers[0].volumeMounts)).toEqual(['belay-inputs', 'inner', 'belay-init-tmp']);
  },
);

const stored = 's3: {endpoint: e, bucket: b, key: k, accessKeySecret: {name: login, key: id}}';

test("a store's Secret is mounted in our containers only, which share no processes with the step's", async () => {
  const { spec } = await podOf(
    `${container}, sidecars: [{name: side, image: s, mirrorVolumeMounts: true}],
     inputs: {artifacts: [{name: a, path: /a, ${stored}}]}, outputs: {artifacts: [{name: b, path: /b, ${stored}}]}`,
  );
  const secrets = names(spec.volumes.filter((volume) => JSON.stringify(volume).includes('login')));
  const holders = [...spec.initContainers, ...spec.containers].filter(({ volumeMounts }) =>
    names(volumeMounts).some((name) => secrets.includes(name)),
  );
  expect([names(holders), spec.shareProcessNamespace]).toEqual([['init', 'wait'], undefined]);
});

test('an artifact with no repository names the remedy', async () => {
  await expect(podOf(`${container}, outputs: {artifacts: [{name: b, path: /b}]}`)).rejects.toThrow(
    /artifact 'b'.*artifactRepositoryRef/,
  );
});

test.each([
  ['script: {image: app, command: [go]}', '', true],
  [container, 'podSpecPatch: "shareProcessNamespace: false"', false],
  [container, 'podSpecPatch: "hostPID: true"', undefined],
  [`${container}, sidecars: [{name: side, image: s}]`, '', undefined],
])('{%s} with {%s} has no arguments, and shares its processes: %s', async (template, fields, isShared) => {
  const { spec } = await podOf(template, fields);
  expect([spec.containers[0].args, spec.shareProcessNamespace]).toEqual([undefined, isShared]);
});

test.each([
  ['minimum memory usage per Container is 100Mi, but request is 64Mi', { requests: { cpu: '10m' } }],
  ['must be less than or equal to cpu limit of 5m', { requests: { memory: '64Mi' } }],
  [
    'failed quota: q: must specify limits.cpu for: init,wait',
    { requests: { cpu: '10m', memory: '64Mi' }, limits: { cpu: '1' } },
  ],
  ['violates PodSecurity', undefined],
])('after the refusal %j, our containers ask for %j', async (refusal, resources) => {
  const settings = { executor: { image: 'executor' }, images };
  const fitted = fitResources(await podOf(wrapped), refusal, settings);
  const { initContainers = [], containers = [] } = Object(fitted?.spec);
  expect([initContainers[0]?.resources, containers[0]?.resources, containers[1]?.resources]).toEqual([
    resources,
    resources,
    undefined,
  ]);
  expect(fitted && fitResources(fitted, refusal, settings)).toBeUndefined();
});

test('a sidecar that mirrors mounts has the input artifacts and the script too', async () => {
  const { spec } = await podOf(
    `script: {image: app, source: x}, sidecars: [{name: side, image: s, mirrorVolumeMounts: true}],
     inputs: {artifacts: [{name: a, path: /a, raw: {data: x}}]}`,
  );
  expect(spec.containers[1].volumeMounts.map(({ mountPath }) => mountPath)).toEqual(['/argo/staging', '/a']);
});

test.each([
  ['emptyDir: {}', '', undefined],
  ['persistentVolumeClaim: {}', '', 0],
  ['persistentVolumeClaim: {}', 'securityContext: {fsGroup: 1}', undefined],
  ['persistentVolumeClaim: {}', 'securityContext: {runAsNonRoot: true}', undefined],
  ['persistentVolumeClaim: {}', 'securityContext: {runAsUser: 5}', 5],
])('into {%s} with {%s}, an artifact is written by the user %s', async (volume, fields, user) => {
  const { spec } = await podOf(
    `container: {image: app, volumeMounts: [{name: v, mountPath: /v}]}, volumes: [{name: v, ${volume}}],
     inputs: {artifacts: [{name: a, path: /v/a, ${stored}}]}`,
    fields,
  );
  expect(spec.initContainers[0].securityContext.runAsUser).toBe(user);
});

import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, expectExit } from '../../harness/assertions.fixture.ts';
import { workflowOf } from '../../harness/belay.fixture.ts';
import { listenOnLoopback } from '../../harness/loopback.ts';
import { codeIn } from '../docs/page.fixture.ts';
import { examplesWorkspace } from '../docs/shell.fixture.ts';
import { chartWorkspace } from '../plan/workspace.fixture.ts';

type Member = { name: string; inline?: object; [field: string]: unknown };
const object = (kind: string, name: string, rest = {}, apiVersion = 'v1') =>
  JSON.stringify({ apiVersion, kind, metadata: { name }, ...rest });
const resource = (
  name: string,
  action: string,
  manifest: string,
  { outputs = {}, ...rest }: Record<string, object | string> = {},
): Member => ({
  name,
  inline: {
    resource: { action, manifest, ...rest },
    outputs: {
      parameters: Object.entries(outputs).map(([key, jsonPath]) => ({ name: key, valueFrom: { jsonPath } })),
    },
  },
});
const configMap = (name: string, action: string, data = {}) =>
  resource(`${action}-${name}`, action, object('ConfigMap', name, { data }));
const pod: Member = {
  name: 'pod',
  inline: { script: { image: 'example.invalid/app', command: ['sh'], source: 'echo' } },
};
const tolerated = (step: Member) => ({ ...step, continueOn: { failed: true, error: true } });
const inContext = (context: string, step: Member): Member => ({
  ...step,
  inline: { ...step.inline, annotations: { 'belay/cluster': context } },
});
const failsWith = (cause: string) => ({
  phase: 'Failed',
  notes: expect.arrayContaining([expect.stringContaining(cause)]),
});

async function dryRunWorkspace() {
  const workspace = await chartWorkspace();
  await eventually(() => workspace.api('serviceaccounts/default'));
  const run = async (status: number, steps: Member[], ...flags: string[]) => {
    const stdin = workflowOf([{ name: 'main', steps: steps.map((step) => [step]) }]);
    return expectExit(status, workspace.belay(['run', '-', '-n', workspace.namespace, ...flags], { stdin }));
  };
  const dryRun = async (status: number, steps: Member[], ...flags: string[]) => {
    const { json, stdout, stderr } = await run(status, steps, '--dry-run', '-o', 'json', ...flags);
    expect(stdout + stderr).not.toContain('zzq');
    return {
      ...json(),
      text: stdout + stderr,
      step: (path: string) => json().steps.find((step: { path: string }) => step.path === path),
    };
  };
  const helmStep = (name: string, settings: object): Member => ({
    name,
    inline: { plugin: { helm: { name: 'web', chart: workspace.path('chart'), ...settings } } },
  });
  return { ...workspace, run, dryRun, helmStep };
}

const edits = (diff: string[]) =>
  diff.filter((line) => /^[-+]/.test(line)).map((line) => line.replace(/ +/, ' '));

test('later steps see what earlier ones would do to a real object, and the real run does the same', async () => {
  const { run, dryRun, api } = await dryRunWorkspace();
  const web = (containers: object[], more = {}) =>
    object(
      'Deployment',
      'web',
      {
        spec: {
          selector: { matchLabels: { a: 'b' } },
          template: { metadata: { labels: { a: 'b' } }, spec: { containers } },
          ...more,
        },
      },
      'apps/v1',
    );
  await run(0, [
    resource(
      'make',
      'apply',
      web([
        { name: 'app', image: 'app:1' },
        { name: 'old', image: 'old:1' },
      ]),
    ),
  ]);
  await run(
    0,
    [
      resource(
        'same',
        'apply',
        web([
          { name: 'app', image: 'app:1' },
          { name: 'old', image: 'old:1' },
        ]),
      ),
    ],
    '--dry-run',
    '--exit-code',
  );

  const outputs = { images: '{.spec.template.spec.containers[*].image} {.spec.replicas}' };
  const steps = [
    resource('patch', 'patch', web([{ name: 'side', image: 'side:1' }])),
    resource('apply', 'apply', web([{ name: 'app', image: 'app:2' }], { replicas: 2 }), { outputs }),
    configMap('result', 'create', { images: '{{steps.apply.outputs.parameters.images}}' }),
  ];
  const { step } = await dryRun(1, steps, '--exit-code');
  expect((await api('apps/v1:deployments/web')).metadata.generation).toBe(1);
  await run(0, steps);
  expect(step('create-result').changes).toMatchObject([
    {
      known: true,
      diff: expect.arrayContaining([`+  images: ${(await api('configmaps/result')).data.images}`]),
    },
  ]);
  expect(edits(step('apply').changes[0].diff)).toEqual(
    expect.arrayContaining(['+ replicas: 2', '- name: old']),
  );
});

test('validation, admission, rights and missing objects are found beforehand', async () => {
  const { dryRun, kubectl, namespace, write, path, kubeconfig } = await dryRunWorkspace();
  await kubectl(`label namespace ${namespace} pod-security.kubernetes.io/enforce=restricted`);
  const { steps } = await dryRun(1, [
    tolerated(resource('invalid', 'create', object('Service', 'a', { spec: { ports: [{ port: 99_999 }] } }))),
    tolerated(configMap('absent', 'patch')),
    tolerated(resource('kind', 'create', object('Rope', 'a', {}, 'absent.example.com/v1'))),
    configMap('twice', 'apply'),
    tolerated(configMap('twice', 'create')),
    pod,
  ]);
  expect(
    steps
      .filter(({ phase }: { phase: string }) => phase !== 'Succeeded')
      .slice(1)
      .map(({ notes }: { notes: string[] }) => notes.at(-1)),
  ).toEqual(
    ['between 1 and 65535', 'not found', 'Rope', 'already exists', 'violates PodSecurity'].map((cause) =>
      expect.stringContaining(cause),
    ),
  );

  write({ nobody: readFileSync(kubeconfig, 'utf8').replace(/"?token"?:/, '"as": "nobody", $&') });
  const denied = await dryRun(1, [configMap('a', 'create')], '--kubeconfig', path('nobody'));
  expect(denied.step('create-a').notes).toEqual([expect.stringContaining('cannot create resource')]);
});

test("a pod's result is unknown, and so is each branch and loop that depends on it", async () => {
  const { dryRun, api } = await dryRunWorkspace();
  const result = '{{steps.pod.outputs.result}}';
  const { step, phase } = await dryRun(0, [
    pod,
    configMap('plain', 'create', {
      whole: result,
      derived: '{{= sprig.upper(steps.pod.outputs.result) }}',
      sure: '{{= 1 + 1 }}',
    }),
    resource('typed', 'create', object('Service', 'a', { spec: { ports: [{ port: result }] } })),
    { ...configMap('branch', 'create'), when: `${result} == yes` },
    { ...configMap('never', 'create'), when: 'a == b' },
    { name: 'loop', withParam: result, inline: configMap('{{item.name}}', 'create').inline },
    configMap('branch', 'apply', { a: 'b' }),
    configMap('made-by-the-pod', 'patch'),
    { name: 'again', template: 'main', when: `${result} == again` },
  ]);
  expect(phase).toBe('Succeeded');
  expect(step('create-plain').changes).toMatchObject([
    {
      known: true,
      diff: expect.arrayContaining(['+  whole: (unknown)', '+  derived: (unknown)', '+  sure: "2"']),
    },
  ]);
  expect(step('typed').changes).toMatchObject([{ unchecked: expect.stringContaining('unknown') }]);
  expect(step('create-branch')).toMatchObject({ known: false, changes: [{ action: 'add', known: false }] });
  expect(step('create-never')).toMatchObject({ known: true, phase: 'Skipped', changes: [] });
  expect(step('loop(0:(unknown))')).toMatchObject({
    known: false,
    changes: [{ object: expect.stringMatching(/\/\(unknown\)$/) }],
  });
  expect([step('apply-branch').known, step('patch-made-by-the-pod').known]).toEqual([false, false]);
  expect(step('again')).toMatchObject({ known: false, phase: 'Skipped' });
  expect((await api('pods')).items).toEqual([]);
});

test('an object in a new namespace is unchecked, and what the server makes up is unknown', async () => {
  const { dryRun, namespace } = await dryRunWorkspace();
  const inNew = (kind: string, name: string) =>
    JSON.stringify({ apiVersion: 'v1', kind, metadata: { name, namespace: `${namespace}-new` } });
  const { step } = await dryRun(0, [
    resource('space', 'create', object('Namespace', `${namespace}-new`)),
    resource('inside', 'apply', inNew('ConfigMap', 'a')),
    resource('account', 'get', inNew('ServiceAccount', 'default')),
    resource(
      'service',
      'create',
      object('Service', 'a', { spec: { type: 'NodePort', ports: [{ port: 80 }] } }),
      { outputs: { text: '{.spec.clusterIP}:{.spec.ports[0].port}' } },
    ),
    resource(
      'label',
      'patch',
      JSON.stringify({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'a', labels: { a: 'b' } } }),
    ),
    configMap('address', 'create', { address: '{{steps.service.outputs.parameters.text}}' }),
  ]);
  expect(step('inside').changes).toMatchObject([
    { action: 'add', known: true, unchecked: expect.stringContaining('the namespace') },
  ]);
  expect(step('account').known).toBe(false);
  expect(step('service').changes[0].diff).toContain('+    - nodePort: (unknown)');
  expect(edits(step('label').changes[0].diff)).toEqual(['+ labels:', '+ a: b']);
  expect(step('create-address').changes[0].diff).toContain('+  address: (unknown):80');
});

test('Secrets are hidden, a Helm step has a diff, and no request or claim is made', async () => {
  const { dryRun, create, records, api, belay, namespace, path } = await dryRunWorkspace();
  await create('secrets', { metadata: { name: 'login' }, stringData: { password: 'swordfish' } });
  let connections = 0;
  const server = createServer().on('connection', () => connections++);
  const port = await listenOnLoopback(server);
  onTestFinished(() => void server.close());
  const { step, text } = await dryRun(0, [
    resource('read', 'get', object('Secret', 'login'), { outputs: { password: '{.data.password}' } }),
    configMap('copy', 'create', { copied: '{{steps.read.outputs.parameters.password}}' }),
    configMap('decoded', 'create', {
      url: 'db://{{=sprig.b64dec(steps.read.outputs.parameters.password)}}@db',
    }),
    configMap('changed', 'create', {
      loud: '{{=sprig.upper(sprig.b64dec(steps.read.outputs.parameters.password))}}',
    }),
    resource('secret', 'create', object('Secret', 'new', { stringData: { password: 'hunter222' } })),
    resource('list', 'get', object('Secret', 'login'), {
      outputs: { all: '["{.data.password}!", "second-token"]' },
    }),
    {
      name: 'each',
      withParam: '{{steps.list.outputs.parameters.all}}',
      inline: configMap('item-{{=len(item)}}', 'apply', { item: '{{item}}' }).inline,
    },
    configMap('values', 'create', { 'values.yaml': 'size: 7' }),
    {
      name: 'helm',
      inline: {
        plugin: {
          helm: {
            name: 'web',
            chart: path('chart'),
            values: {
              password: 'open-sesame',
              other: '{{=sprig.b64dec(steps.read.outputs.parameters.password)}}',
            },
            valuesFrom: [{ configMapKeyRef: { name: 'values', key: 'values.yaml' } }],
          },
        },
      },
    },
    {
      name: 'call',
      inline: { http: { url: `http://127.0.0.1:${port}/hooks/private-token`, method: 'POST' } },
    },
    { name: 'gate', inline: { suspend: {} } },
  ]);
  for (const secret of [
    'swordfish',
    'SWORDFISH',
    'hunter222',
    'open-sesame',
    'private-token',
    'second-token',
  ])
    expect(text).not.toMatch(new RegExp(`${secret}|${btoa(secret)}`));
  expect(step('helm').changes).toMatchObject([
    { object: 'Secret web' },
    { object: 'ConfigMap web', diff: expect.arrayContaining([expect.stringContaining('"size":7')]) },
  ]);
  expect([await records(), connections]).toEqual([[], 0]);

  const claim = {
    metadata: { name: 'work' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  };
  const stdin = workflowOf([{ name: 'main', ...pod.inline }], { volumeClaimTemplates: [claim] });
  await expectExit(0, belay(['run', '-', '--dry-run', '-n', namespace], { stdin }));
  expect((await api('persistentvolumeclaims')).items).toEqual([]);
});

test('what the real run would refuse is not passed because of an earlier step or an unknown value', async () => {
  const { dryRun, create, namespace, write, path, kubectl } = await dryRunWorkspace();
  await create('configmaps', { metadata: { name: 'gate' }, data: { state: 'closed' } });
  const config = JSON.parse(await kubectl('config view --raw -o json'));
  const [{ context }] = config.contexts;
  config.contexts.push({ name: 'alias', context: { ...context, namespace } });
  write({ aliased: JSON.stringify(config) });
  const result = '{{steps.pod.outputs.result}}';
  const frozen = (a: string) => object('ConfigMap', 'frozen', { immutable: true, data: { a } });
  const service = (port: number) =>
    object('Service', 'a', { spec: { selector: { a: result }, ports: [{ port }] } });
  const steps = [
    resource('gate', 'get', object('ConfigMap', 'gate'), { failureCondition: 'data.state == closed' }),
    resource('freeze', 'create', frozen('1')),
    resource('thaw', 'apply', frozen('2')),
    inContext('alias', resource('twice', 'create', frozen('1'))),
    pod,
    resource('port', 'create', service(99_999)),
    resource('typo', 'create', object('ConfigMap', 'a', { dta: { a: result } })),
    resource('service', 'create', service(80)),
    resource('respec', 'patch', object('Service', 'a', { spec: { sessionAffinity: 'ClientIP' } })),
    { name: 'sweep', inline: { resource: { action: 'delete', flags: ['secrets', '-l', `a=${result}`] } } },
    inContext(result, configMap('somewhere', 'create')),
  ];
  const { step } = await dryRun(0, steps.map(tolerated), '--kubeconfig', path('aliased'));
  expect(['gate', 'thaw', 'twice', 'port', 'typo'].map(step)).toMatchObject(
    ['evaluated true', 'immutable', 'already exists', '65535', 'dta'].map(failsWith),
  );
  expect(step('respec').changes).toMatchObject([{ unchecked: expect.stringContaining('immutable') }]);
  expect(step('sweep').known).toBe(false);
  expect(step('create-somewhere').cluster).toBe('(unknown)');

  const removal = resource('remove', 'delete', object('Namespace', namespace));
  const late = await dryRun(1, [removal, configMap('late', 'create')]);
  expect(late.step('create-late')).toMatchObject(failsWith(`namespaces "${namespace}" not found`));
});

test('Helm steps and resource steps allow for each other, and for rights and namespaces', async () => {
  const { dryRun, run, helmStep, kubectl, namespace, write, path, kubeconfig } = await dryRunWorkspace();
  await run(0, [helmStep('install', { values: { size: 1 } })]);
  const { step } = await dryRun(0, [
    tolerated(helmStep('nowhere', { namespace: `${namespace}-absent` })),
    helmStep('upgrade', { values: { size: 2 } }),
    resource('read', 'get', object('ConfigMap', 'web'), { outputs: { values: '{.data.values}' } }),
    configMap('copy', 'create', { length: '{{=len(steps.read.outputs.parameters.values)}}' }),
    configMap('taken', 'create'),
    helmStep('clash', { name: 'taken' }),
  ]);
  expect(step('nowhere')).toMatchObject(failsWith('not found'));
  expect(['upgrade', 'read', 'clash'].map((name) => step(name).known)).toEqual([true, false, false]);
  expect(step('create-copy').changes[0].diff).toContain('+  length: (unknown)');

  await kubectl('create role maker --verb=get,list,create --resource=configmaps,secrets');
  await kubectl('create rolebinding maker --role=maker --user=maker');
  write({ maker: readFileSync(kubeconfig, 'utf8').replace(/"?token"?:/, '"as": "maker", $&') });
  const steps = [
    configMap('a', 'create'),
    configMap('a', 'patch', { a: 'b' }),
    helmStep('upgrade', { values: { size: 2 } }),
  ];
  const denied = await dryRun(0, steps.map(tolerated), '--kubeconfig', path('maker'));
  expect(['patch-a', 'upgrade'].map(denied.step)).toMatchObject(
    ['cannot patch', 'cannot write'].map(failsWith),
  );

  await kubectl('create role granter --verb=create,get,escalate --resource=roles');
  await kubectl('create rolebinding granter --role=granter --user=maker');
  const grant = resource('grant', 'create', object('Role', 'more', {}, 'rbac.authorization.k8s.io/v1'));
  const granted = await dryRun(0, [grant, ...steps.slice(0, 2)], '--kubeconfig', path('maker'));
  expect(granted.step('patch-a')).toMatchObject({ phase: 'Succeeded', known: false });
});

test("the guide's commands", async (context) => {
  const { run, path } = await examplesWorkspace(context);
  const output = await run(codeIn('docs/guides/preview-a-workflow.md', 'sh'));
  expect(output).toMatch(/=== add [^]*This was a dry run[^]*it would change something/);
  expect(JSON.parse(readFileSync(path('preview.json'), 'utf8'))).toMatchObject({
    phase: 'Succeeded',
    differs: true,
  });
});

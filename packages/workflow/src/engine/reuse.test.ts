import { listAt, textAt, type JsonObject } from '@belay/core';
import { expect, test } from 'vitest';
import { importLateTemplate, lintDocument, type TemplateFinder } from '../index.ts';
import { documentOf, read, validWorkflow, yaml } from '../workflow.fixture.ts';
import { simulate, Simulation } from './simulation.fixture.ts';

const resources = listAt(
  yaml(`
  - kind: WorkflowTemplate
    metadata: {name: lib}
    spec:
      entrypoint: both
      serviceAccountName: theirs
      arguments: {parameters: [{name: who, value: lib, enum: [lib, me]}, {name: other, value: kept}]}
      templates:
        - {name: both, steps: [[{name: own, template: ok}, {name: far, templateRef: {name: shared, template: say, clusterScope: true}}]]}
        - {name: ok, resource: {action: create, manifest: "lib's {{workflow.parameters.who}}"}}
        - {name: unused, steps: [[{name: x, templateRef: {name: absent, template: x}}]]}
        - {name: broken, resource: {action: create, manifest: '{{inputs.parameters.nope}}'}}
  - kind: ClusterWorkflowTemplate
    metadata: {name: shared}
    spec: {templates: [{name: say, resource: {action: create, manifest: '{{pod.name}}'}}]}`),
);
const find: TemplateFinder = async ({ name, clusterScope }) =>
  Object(resources).find(
    (found: JsonObject) =>
      textAt(found, 'metadata', 'name') === name &&
      (found.kind === 'ClusterWorkflowTemplate') === Boolean(clusterScope),
  );
const validators = { resource: async () => [], helm: async () => [] };
const calling = (template: string, name = 'lib') =>
  `{arguments: {parameters: [{name: who, value: me}]}, templates: [{name: main, steps: [[{name: a, templateRef: {name: '${name}', template: '${template}'}}]]}]}`;

test('a templateRef brings what its template calls, looked up in its own resource, and freezes it', async () => {
  const run = new Simulation(await validWorkflow(calling('both'), { find })).finish();
  expect(run.manifests).toEqual(["lib's me", expect.stringMatching(/^wf-say-\d+$/)]);
  expect(run.node('wf[0].a')).toMatchObject({
    templateRef: { name: 'lib', template: 'both' },
    templateScope: 'local/wf',
  });
  expect(run.node('wf[0].a[0].own')).toMatchObject({ templateName: 'ok', templateScope: 'namespaced/lib' });
  expect(Object.keys(run.status.storedTemplates ?? {})).toEqual([
    'namespaced/lib/both',
    'namespaced/lib/ok',
    'cluster/shared/say',
  ]);
  expect((await read(documentOf(calling('both')), { stored: run.status })).problems).toEqual([]);
});

test.for([
  [calling('bath'), /templateRef: the WorkflowTemplate lib has no template 'bath'. Did you mean 'both'/],
  [calling('x', 'absent'), /templateRef: the WorkflowTemplate absent was not found/],
  [
    calling('broken'),
    /templateRef: in the WorkflowTemplate lib, template 'broken': resource.manifest: failed to resolve/,
  ],
] as const)('a fault in another resource is reported where it is called (%#)', async ([spec, message]) => {
  expect((await read(documentOf(spec), { find })).errors).toEqual([expect.stringMatching(message)]);
});

test('a reference that holds a tag is fetched when its step comes', async () => {
  const workflow = await validWorkflow(calling('ok', '{{="li" + "b"}}'));
  const run = new Simulation(workflow).send({ type: 'tick' });
  expect(run.requests).toEqual([{ kind: 'template', templateRef: { name: 'lib', template: 'ok' } }]);
  const templates = await importLateTemplate(workflow, { name: 'lib', template: 'ok' }, { find, validators });
  expect(
    run
      .send({ type: 'answer', id: [...run.open].join(), kind: 'template', answer: templates })
      .restart()
      .finish().manifests,
  ).toEqual(["lib's me", "lib's me"]);
});

test('a Workflow goes over its WorkflowTemplate, and that over the defaults; only suspend and shutdown change later', async () => {
  const spec = {
    workflowTemplateRef: { name: 'lib' },
    arguments: { parameters: [{ name: 'who', value: 'me' }] },
  };
  const document = { ...documentOf({}), spec };
  const { workflow } = await read(document, {
    find,
    defaults: { serviceAccountName: 'default', priority: 3 },
  });
  expect(workflow?.spec).toMatchObject({
    serviceAccountName: 'theirs',
    priority: 3,
    arguments: { parameters: [{ name: 'who', value: 'me', enum: ['lib', 'me'] }, { value: 'kept' }] },
  });
  const stored = JSON.parse(JSON.stringify(new Simulation(Object(workflow)).until(0).status));
  const later = await read({ ...document, spec: { ...spec, shutdown: 'Stop', priority: 9 } }, { stored });
  expect(later.workflow?.spec).toMatchObject({ entrypoint: 'both', shutdown: 'Stop', priority: 3 });
});

test('templateDefaults go under each template, as far as they fit its kind', async () => {
  const run = await simulate(`
    templateDefaults: {timeout: 30s, container: {env: [{name: A, value: default}, {name: B, value: default}]}, script: {image: other}}
    templates:
      - {name: main, steps: [[{name: a, inline: {container: {image: i, env: [{name: B, value: '{{item}}'}]}}, withItems: [own]}]]}`);
  expect(run.starts[0]?.step.containers[0].spec).toEqual({
    image: 'i',
    env: [
      { name: 'A', value: 'default' },
      { name: 'B', value: 'own' },
    ],
  });
  expect(run.starts[0]?.pod.name).toMatch(/^wf-\d+$/);
});

test("a ConfigMap's value is read once, is never searched for tags, and has a default to fall back on", async () => {
  const run = new Simulation(
    await validWorkflow(`
      arguments: {parameters: [{name: g, valueFrom: {configMapKeyRef: {name: cm, key: g}}}]}
      templates:
        - name: main
          inputs:
            parameters:
              - {name: key, value: i}
              - {name: i, valueFrom: {configMapKeyRef: {name: cm, key: '{{inputs.parameters.key}}'}}}
              - {name: d, valueFrom: {configMapKeyRef: {name: cm, key: absent}, default: fallback}}
          retryStrategy: {limit: 1}
          resource: {action: create, manifest: 'fail {{workflow.parameters.g}} {{inputs.parameters.i}} {{inputs.parameters.d}}'}`),
  );
  run.configMaps.set('cm/g', '{{workflow.name}}').set('cm/i', '{{=1}}');
  run.until(500).configMaps.clear();
  expect(new Set(run.restart().finish().manifests)).toEqual(
    new Set(['fail {{workflow.name}} {{=1}} fallback']),
  );
  expect([run.starts.length, run.requests.length]).toEqual([3, 3]);
});

test.for([
  ['ok', '', ['createOwned', 'deleteOwned']],
  ['fail', '', ['createOwned']],
  ['fail', 'OnWorkflowCompletion', ['createOwned', 'deleteOwned']],
] as const)(
  'claims of a workflow that runs %s, with the strategy %j',
  async ([manifest, strategy, requests]) => {
    const run = await simulate(`
    volumeClaimTemplates: [{metadata: {name: work}, spec: {accessModes: [ReadWriteOnce]}}]
    volumeClaimGC: {strategy: '${strategy}'}
    templates: [{name: main, resource: {action: create, manifest: ${manifest}}}]`);
    const volume = { name: 'work', persistentVolumeClaim: { claimName: 'wf-work' } };
    expect([run.requests.map(({ kind }) => kind), run.starts[0]?.pod.volumes]).toEqual([requests, [volume]]);
    expect(run.status.persistentVolumeClaims).toEqual(requests.length === 1 ? [volume] : undefined);
  },
);

test.for([
  ['', ['PodDisruptionBudget']],
  ['OnWorkflowCompletion', ['PersistentVolumeClaim', 'PodDisruptionBudget']],
] as const)(
  'a stop while its claims are being made still cleans up, with the strategy %j',
  async ([strategy, deleted]) => {
    const workflow = await validWorkflow(`
    volumeClaimTemplates: [{metadata: {name: work}}]
    volumeClaimGC: {strategy: '${strategy}'}
    podDisruptionBudget: {minAvailable: 1}
    templates: [{name: main, resource: {action: create, manifest: ok}}]`);
    const run = new Simulation(workflow).send({ type: 'tick' }).shutDown('Stop').finish();
    expect(run.requests.at(-1)).toMatchObject({
      kind: 'deleteOwned',
      manifests: deleted.map((kind) => ({ kind })),
    });
    expect([run.status.phase, run.starts]).toEqual(['Failed', []]);
  },
);

test('workflowMetadata labels the Workflow, and its labels are variables', async () => {
  const spec = (expression: string) => `
    workflowMetadata: {labels: {a: '{{workflow.name}}'}, labelsFrom: {b: {expression: '${expression}'}}}
    templates: [{name: main, resource: {action: create, manifest: '{{workflow.labels.b}}'}}]`;
  const run = await simulate(spec('upper(workflow.labels.a)'));
  expect([run.engine.snapshot().labels, run.manifests]).toMatchObject([{ a: 'wf', b: 'WF' }, ['WF']]);
  expect((await simulate(spec('"a b"'))).status).toMatchObject({
    phase: 'Error',
    message: expect.stringContaining('invalid label value'),
  });
});

test('an artifact is handed down, and is a manifest or a file', async () => {
  const run = await simulate(`
    arguments: {artifacts: [{name: doc, raw: {data: 'of {{workflow.name}}'}}]}
    templates:
      - name: main
        inputs: {artifacts: [{name: doc}]}
        steps:
          - - {name: a, template: apply, arguments: &doc {artifacts: [{name: in, from: '{{inputs.artifacts.doc}}'}]}}
            - {name: b, template: read, arguments: *doc}
      - {name: apply, inputs: {artifacts: [{name: in, path: /m}]}, resource: {action: create, manifestFrom: {artifact: {name: in}}}}
      - {name: read, inputs: {artifacts: [{name: in, path: /in}, {name: no-need, path: /x, optional: true}]}, container: {image: i, args: ['{{inputs.artifacts.in.path}}']}}`);
  expect(run.starts).toMatchObject([
    { step: { manifest: 'of wf' }, pod: { requiredBecause: undefined } },
    {
      step: { containers: [{ spec: { args: ['/in'] } }] },
      pod: { artifacts: [{ path: '/in', raw: { data: 'of wf' } }] },
    },
  ]);
});

test.for([
  ["{{=sprig.upper(workflow.parameters['a-b'])}} {{= {'k': {'n': 1}} }}", 'X {"k":{"n":1}}'],
  ['{{=keys(workflow.parameters)}} {{=workflow.creationTimestamp.Y}}', '["a-b"] 2024'],
  [
    '{{=steps.inner.outputs.result}} {{=inputs.parameters.absent}}',
    '{{=steps.inner.outputs.result}} {{=inputs.parameters.absent}}',
  ],
] as const)('the manifest %s', async ([manifest, filled]) => {
  const templates = [{ name: 'main', resource: { action: 'createOwned', manifest } }];
  expect(
    (await simulate({ arguments: { parameters: [{ name: 'a-b', value: 'x' }] }, templates })).manifests,
  ).toEqual([filled]);
});

test('random values are new for each step, one for the workflow, and the same after a restart', async () => {
  const workflow = await validWorkflow(`
    arguments: {parameters: [{name: id, value: '{{=sprig.uuidv4()}}'}]}
    templates:
      - {name: main, steps: [[{name: a, template: roll, withItems: [1, 2]}]]}
      - {name: roll, resource: {action: create, manifest: '{{workflow.parameters.id}} {{=sprig.uuidv4()}} {{=now().Unix()}}'}}`);
  const { manifests } = new Simulation(workflow).until(900).restart();
  expect([new Set(manifests).size, new Set(manifests.flatMap((text) => text?.split(' '))).size]).toEqual([
    2, 4,
  ]);
});

test.for([
  [
    'WorkflowTemplate',
    "templates: [{name: a, inputs: {parameters: [{name: p}]}, resource: {action: get, manifest: '{{workflow.parameters.any}}'}}]",
    [],
  ],
  [
    'ClusterWorkflowTemplate',
    'templates: [{name: a, steps: [[{name: s, template: b}]]}]',
    ['error spec.templates.0.steps.0.0.template'],
  ],
  ['Workflow', 'workflowTemplateRef: {name: absent}', ['warning spec.workflowTemplateRef']],
  [
    'CronWorkflow',
    "{schedules: ['* * *'], workflowSpec: {entrypoint: a}}",
    ['error spec.schedules.0', 'error spec.workflowSpec.entrypoint'],
  ],
  [
    'Workflow',
    `{entrypoint: a, templates: [{name: a, steps: [[
        {name: s, inline: {container: {args: ['{{=sprig.env("A")}}']}}, when: '{{workflow.name}} == us-east', withSequence: {}, hooks: {h: {template: a}}}]]}]}`,
    [
      'error withSequence',
      'warning when',
      'error hooks.h.expression',
      'error inline.container.args.0',
      'error inline.container.image',
    ],
  ],
] as const)('a linter on a %s (%#)', async ([kind, spec, found]) => {
  const problems = await lintDocument(
    { ...documentOf({}), kind, spec: yaml(spec) },
    { strict: true, validators },
  );
  const places = problems.map(({ severity, path }) => `${severity} ${path.join('.')}`);
  expect(
    kind === 'Workflow' ? places.map((place) => place.replace('spec.templates.0.steps.0.0.', '')) : places,
  ).toEqual(found);
});

import { expect, test } from 'vitest';
import { garbageIn, hasArtifactGC } from '../../artifacts/garbage.ts';
import { retried } from '../../edits/retry.ts';
import { nodeHash } from '../../status/node-id.ts';
import { validWorkflow } from '../../workflow.fixture.ts';
import { begin, simulate, Simulation } from '../simulation.fixture.ts';

const bucket = { endpoint: 'store', bucket: 'b' };
const storesAll = ({ pod }) => ({
  artifacts: pod.uploads.map(({ artifact }) => artifact.name).filter((name) => name !== 'absent'),
});

async function withRepository(
  spec: string,
  artifactRepository: object = { s3: { ...bucket, keyFormat: 'runs/{{node.name}}' } },
) {
  return new Simulation({ ...(await validWorkflow(spec)), repository: { artifactRepository } }, storesAll)
    .until(0)
    .finish();
}

const take = '{name: take, inputs: {artifacts: [{name: in, path: /in}]}, container: {image: i}}';
const make = (fields = '', template = '') =>
  `{name: make, container: {image: i}, outputs: {artifacts: [{name: out, path: /tmp/dir/, ${fields}}, {name: absent, path: /x, optional: true}]}, ${template}}`;
const passing = (argument: string, producer = make()) =>
  `templates: [{name: main, steps: [[{name: a, template: make}], [{name: b, template: take, arguments: {artifacts: [{name: in, ${argument}}]}}]]}, ${producer}, ${take}]`;
const from = "from: '{{steps.a.outputs.artifacts.out}}'";

test.for([
  ['', from, 'runs/wf[0].a/out.tgz'],
  ['archive: {zip: {}}', from, 'runs/wf[0].a/out.zip'],
  ['archive: {none: {}}', `${from}, subPath: '/{{workflow.name}}/x'`, 'runs/wf[0].a/dir/wf/x'],
  ["gcs: {key: '{{workflow.name}}'}", from, 'wf'],
  [
    '',
    `fromExpression: "steps.a.status == 'Succeeded' ? steps['a'].outputs.artifacts.out : nil"`,
    'runs/wf[0].a/out.tgz',
  ],
  ['globalName: shared', "from: '{{workflow.outputs.artifacts.shared}}'", 'runs/wf[0].a/out.tgz'],
] as const)('an output with {%s}, passed with {%s}, is read from %s', async ([fields, argument, key]) => {
  const run = await withRepository(passing(argument, make(fields)));
  expect(run.starts[1]?.pod.artifacts).toMatchObject([{ name: 'in', path: '/in', s3: { ...bucket, key } }]);
  // As in Argo, a status names only the key.
  expect(JSON.stringify(run.status.nodes)).not.toContain('endpoint');
});

test("a template's own archiveLocation is where later steps look too", async () => {
  const run = await withRepository(passing(from, make('', 'archiveLocation: {gcs: {bucket: own, key: k}}')));
  expect(run.starts[1]?.pod.artifacts).toMatchObject([{ gcs: { bucket: 'own', key: 'k/out.tgz' } }]);
});

test.for([
  [{ s3: { ...bucket, keyPrefix: 'p' } }, { s3: { key: `p/wf/wf-make-${nodeHash('wf[0].a')}/out.tgz` } }],
  [
    { azure: { endpoint: 'e', container: 'c', blobNameFormat: 'f' } },
    { azure: { container: 'c', blob: 'f/out.tgz' } },
  ],
  [
    { artifactory: { repoURL: 'https://host/repo/', keyFormat: 'f' } },
    { artifactory: { url: 'https://host/repo/f/out.tgz' } },
  ],
] as const)('the repository %j gives %j', async ([repository, location]) => {
  const { starts } = await withRepository(passing(from), repository);
  expect([starts[0]?.pod.uploads[0]?.artifact, starts[1]?.pod.artifacts[0]]).toMatchObject([
    location,
    location,
  ]);
});

test.for([
  ["from: '{{steps.a.outputs.artifacts.absent}}'", 'failed to resolve {{steps.a.outputs.artifacts.absent}}'],
  [`${from}, subPath: ../other`, 'leads out of its artifact'],
  [`${from}, subPath: part`, 'comes from an archive'],
  ['fromExpression: steps.a.status', 'is not an artifact'],
] as const)('the argument {%s} is an Error', async ([argument, message]) => {
  expect((await withRepository(passing(argument))).node('wf[1].b')).toMatchObject({
    phase: 'Error',
    message: expect.stringContaining(message),
  });
});

test('an optional artifact that was not stored is left out, and outputs of a template survive a restart', async () => {
  const run = await begin(
    `templates:
    - name: main
      steps:
        - [{name: a, template: outer}]
        - [{name: b, template: take, arguments: {artifacts: [{name: in, from: '{{steps.a.outputs.artifacts.none}}', optional: true}]}}]
        - [{name: c, template: take, arguments: {artifacts: [{name: in, from: '{{steps.a.outputs.artifacts.kept}}'}]}}]
    - name: outer
      dag: {tasks: [{name: t, template: make}]}
      outputs:
        artifacts:
          - {name: kept, fromExpression: tasks.t.outputs.artifacts.out, globalName: g}
          - {name: none, from: '{{tasks.t.outputs.artifacts.absent}}', optional: true}
    - ${make('s3: {key: k}')}
    - ${take}`,
    storesAll,
  );
  const { starts, status } = run.until(1500).restart().finish();
  expect(starts.slice(-2).map(({ pod }) => pod.artifacts)).toMatchObject([[], [{ s3: { key: 'k' } }]]);
  expect(status.outputs).toMatchObject({ artifacts: [{ name: 'g', s3: { key: 'k' } }] });
});

test.for([
  [true, '', [true, true]],
  [true, 'archiveLogs: false', [true, false]],
  [false, 'archiveLogs: true', [true, true]],
  [false, '', [false, false]],
] as const)(
  'with archiveLogs %s in the repository and {%s}, a container and a resource step archive: %j',
  async ([archiveLogs, spec, archived]) => {
    const steps = '[[{name: a, inline: {container: {image: i}}}, {name: b, template: ok}]]';
    const { starts } = await withRepository(`${spec}\ntemplates: [{name: main, steps: ${steps}}]`, {
      archiveLogs,
      s3: bucket,
    });
    expect(starts.map(({ pod }) => pod.uploads.some(({ record }) => record.name === 'main-logs'))).toEqual(
      archived,
    );
    expect(starts[1]?.pod.requiredBecause !== undefined).toBe(archived[1]);
  },
);

test.for([
  ['OnWorkflowDeletion', '', ['OnWorkflowDeletion']],
  ['OnWorkflowDeletion', 'artifactGC: {strategy: OnWorkflowCompletion}', ['OnWorkflowCompletion']],
  ['Never', '', []],
] as const)('with artifactGC %s and {%s}, the garbage is %j', async ([strategy, fields, strategies]) => {
  const spec = `artifactGC: {strategy: ${strategy}}\nretryStrategy: {limit: 1}\n${passing(from, make(fields))}`;
  const [workflow, run] = [await validWorkflow(spec), await withRepository(spec)];
  expect(hasArtifactGC(workflow)).toBe(strategies.length > 0);
  expect(garbageIn(run.status, workflow.spec.artifactGC)).toMatchObject(
    strategies.map((each) => ({ strategy: each, artifact: { s3: bucket } })),
  );
});

const set = `templates:
  - {name: main, steps: [[{name: s, template: set}], [{name: next, template: ok}]]}
  - {name: set, containerSet: {containers: [{name: b, image: i, dependencies: [a]}, {name: a, image: i}, {name: c, image: i}]}}`;

test('a containerSet has a node for each container, and what follows it follows the last ones', async () => {
  const run = await simulate(set);
  expect(run.tree.filter((line) => line.startsWith('wf[0].s'))).toEqual([
    'wf[0].s Pod Succeeded -> wf[0].s.a wf[0].s.c',
    'wf[0].s.a Container Succeeded -> wf[0].s.b',
    'wf[0].s.b Container Succeeded -> wf[1]',
    'wf[0].s.c Container Succeeded -> wf[1]',
  ]);
  expect(run.status.progress).toBe('2/2');
});

test('a retry runs a whole containerSet again, though some of its containers succeeded', async () => {
  const run = await begin(set, () => ({ phase: 'Failed' }));
  run
    .send({ type: 'containers', node: run.node('wf[0].s').id, states: [{ name: 'a', phase: 'Succeeded' }] })
    .finish();
  expect([run.phases['wf[0].s.a'], run.phases['wf[0].s.b']]).toEqual(['Succeeded', 'Failed']);
  const { dropped } = retried(JSON.parse(JSON.stringify({ metadata: {}, status: run.status })), {}, 0);
  expect(dropped.map(({ displayName }) => displayName)).toEqual(['s', 'a', 'b', 'c']);
});

test('progress that a step reports counts in the total, after a restart too', async () => {
  const run = await begin(
    'templates: [{name: main, steps: [[{name: a, inline: {container: {image: i}}}, {name: b, template: ok}]]}]',
  );
  run.send({ type: 'selfReported', node: run.node('wf[0].a').id, progress: '3/10' });
  expect([run.status.progress, run.restart().status.progress, run.finish().status.progress]).toEqual([
    '3/11',
    '3/11',
    '11/11',
  ]);
});

const memoized = (fields: string, used = '') => `templates:
  - {name: main, steps: [[{name: a, template: costly}], [{name: b, template: echo, arguments: {parameters: [{name: text, value: 'it ${used}'}]}}]]}
  - {name: costly, container: {image: i}, memoize: {cache: {configMap: {name: cache}}, ${fields}}}`;
const entry = (outputs: object) =>
  JSON.stringify({ nodeID: 'old', outputs, creationTimestamp: '2024-03-05T14:00:00Z' });

test.for([
  ['key: k', entry({ result: 'cached' }), 'it cached'],
  ['key: k, maxAge: 2h', entry({ result: 'cached' }), 'it cached'],
  ['key: k, maxAge: 30m', entry({ result: 'cached' }), 'it fresh'],
  ['key: other', entry({ result: 'cached' }), 'it fresh'],
  ['key: k', entry({}), 'it fresh'],
  ['key: k', 'garbled', 'it fresh'],
] as const)('memoize {%s} with the entry %s gives %j', async ([fields, cached, text]) => {
  const run = new Simulation(await validWorkflow(memoized(fields, '{{steps.a.outputs.result}}')), () => ({
    result: 'fresh',
  }));
  run.configMaps.set('cache/k', cached);
  run.until(0).finish();
  const hit = text === 'it cached';
  expect([run.manifests.at(-1), run.node('wf[0].a').memoizationStatus?.hit]).toEqual([text, hit]);
  expect(run.requests.map(({ kind }) => kind)).toEqual(hit ? ['readCache'] : ['readCache', 'writeCache']);
});

test('a step that fails is not memoized, and a key that no ConfigMap can have is an Error', async () => {
  expect((await simulate(memoized('key: k'), () => ({ phase: 'Failed' }))).requests).toHaveLength(1);
  expect((await simulate(memoized("key: 'a {{workflow.name}}'"))).node('wf[0].a').message).toContain(
    'invalid cache key: a wf',
  );
});

const giving = (artifacts: string) =>
  `templates: [{name: main, container: {image: i}, outputs: {artifacts: ${artifacts}}}]`;

test('outputs and logs that Argo would store at one key each get their own', async () => {
  const paths = { a: '/a/out', b: '/b/out', l: '/main.log', '{{workflow.name}}': '/c/out' };
  const outputs = Object.entries(paths).map(([name, path]) => ({ name, path, archive: { none: {} } }));
  const { starts } = await withRepository(`archiveLogs: true\n${giving(JSON.stringify(outputs))}`);
  expect(starts[0]?.pod.uploads.map(({ artifact }) => artifact.s3?.key)).toEqual(
    ['out', 'b.artifact/out', 'l.artifact/main.log', 'wf.artifact/out', 'main.log'].map(
      (file) => `runs/wf/${file}`,
    ),
  );
});

test('two outputs that are given one key are an Error', async () => {
  const run = await withRepository(
    giving('[{name: a, path: /a, s3: {key: k}}, {name: b, path: /b, s3: {key: k}}]'),
  );
  expect(run.node('wf').message).toContain("the artifacts 'a' and 'b' have the same key, k");
});

test.for([
  ['OnWorkflowDeletion', false],
  ['Never', true],
] as const)('an artifact with artifactGC %s is memoized: %s', async ([strategy, isKept]) => {
  const producer = make('', 'memoize: {key: k, cache: {configMap: {name: cache}}}');
  const { requests } = await withRepository(
    `artifactGC: {strategy: ${strategy}}\n${passing(from, producer)}`,
  );
  expect(requests.some(({ kind }) => kind === 'writeCache')).toBe(isKept);
});

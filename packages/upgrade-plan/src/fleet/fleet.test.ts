import { readFileSync } from 'node:fs';
import { describeProblem, parseYaml } from '@belay/core';
import { expect, test } from 'vitest';
import { readPlan } from '../plan.ts';
import { planSchema } from '../schema.ts';
import { inCluster } from '../select.ts';
import { verdictOfFleet, type ClusterOutcome } from './outcome.ts';
import { pickClusters } from './pick.ts';

const manual = readFileSync(new URL('../../../../docs/fleet.md', import.meta.url), 'utf8');
const read = (text: string) => readPlan(parseYaml(text)[0]?.value ?? null);
const withComponent = (rest: string) =>
  read(`{apiVersion: belay/v1, kind: UpgradePlan, components: [{name: a, chart: ./a}], ${rest}}`);
const example = () => {
  const { plan, problems } = read(manual.split(/```(?:yaml)?/)[1] ?? '');
  if (plan === undefined) throw new Error(JSON.stringify(problems));
  return plan;
};

test("a cluster's values go over its environment's, which go over the component's", () => {
  const plan = example();
  const replicas = plan.clusters.map((cluster) =>
    inCluster(plan, cluster).components[0]?.layers.map((layer) => 'values' in layer && layer.values.replicas),
  );
  expect(replicas).toEqual([[1], [1, 3], [1, 3, 6]]);
});

test('the manual names every field of a cluster and of a wave', () => {
  const { clusters, waves } = planSchema.shape;
  const fields = [clusters, waves].flatMap((list) => Object.keys(list.def.innerType.def.element.shape));
  expect(fields.filter((field) => !manual.includes(`| \`${field}\` |`))).toEqual([]);
});

test('clusters come in the order of their waves, which take the limit of the plan', () => {
  const { plan } = withComponent(`maxParallel: 4, waves: [{name: x, maxParallel: 2, pause: 1m}, {name: z}],
    clusters: [{context: c, wave: z}, {context: b, wave: x}, {context: a, wave: z}]`);
  expect(plan?.clusters.map(({ context, wave }) => [context, wave.maxParallel, wave.pause])).toEqual([
    ['b', 2, 60_000],
    ['c', 4, 0],
    ['a', 4, 0],
  ]);
  expect(withComponent('clusters: [{context: a}]').plan?.clusters[0]?.wave.maxParallel).toBe(1);
});

test('a cluster may enable what its environment disables', () => {
  const { plan } = withComponent(`environments: {default: {namespace: ns, components: {a: {enabled: false}}}},
    clusters: [{context: x}, {context: z, namespace: own, components: {a: {enabled: true}}}]`);
  expect(plan?.clusters.map((one) => [one.namespace, inCluster(plan, one).components.length])).toEqual([
    ['ns', 0],
    ['own', 1],
  ]);
});

const inWave = 'clusters: [{context: x, wave: w}]';

test.for([
  ['clusters: []', 'clusters: must not be empty'],
  ['clusters: [{context: x}, {context: x}]', "clusters[1].context: 'x' is also the context of clusters[0]"],
  ['waves: [{name: w}]', "waves: has no meaning without 'clusters'"],
  ['maxParallel: 0, clusters: [{context: x}]', 'maxParallel: must be at least 1'],
  [inWave, "clusters[0].wave: there is no wave 'w'"],
  ['waves: [{name: w}], clusters: [{context: x, wave: w}, {context: z}]', "this cluster needs its 'wave'"],
  [`waves: [{name: w}, {name: v}], ${inWave}`, "waves[1]: no cluster has 'wave: v'"],
  [`waves: [{name: w}, {name: w}], ${inWave}`, "'w' is also the name of waves[0]"],
  [`waves: [{name: w, pause: 1m}], ${inWave}`, 'no wave or check follows'],
  [`waves: [{name: w, pause: soon, check: {command: [a]}}], ${inWave}`, 'waves[0].pause: '],
  [`waves: [{name: w, check: {command: [a], timeout: 0s}}], ${inWave}`, 'must be longer than 0s'],
  [`waves: [{name: w, pause: -1m, check: {command: [a]}}], ${inWave}`, 'waves[0].pause: '],
  [`waves: [{name: w, check: }], ${inWave}`, 'waves[0].check: is empty'],
  [`waves: [{name: w, check: {}}], ${inWave}`, 'waves[0].check.command: is required'],
  [`waves: [{name: w, pause: , check: {command: [a]}}], ${inWave}`, 'waves[0].pause: is empty'],
  [`waves: [{name: w, check: {command: [a], timeout: }}], ${inWave}`, 'check.timeout: is empty'],
  [`waves: [{name: w, pause: 30, check: {command: [a]}}], ${inWave}`, 'pause: must be a number with a unit'],
  [`waves: [{name: w, check: {command: [a], timeout: 30}}], ${inWave}`, 'must be a number with a unit'],
  ['clusters: ', 'clusters: is empty'],
  ['waves: , clusters: [{context: x}]', 'waves: is empty'],
  ['clusters: [{context: x, namespace: }]', 'clusters[0].namespace: is empty'],
  [`waves: [{name: w, check: {command: a b}}], ${inWave}`, 'command: must be a list'],
  ['environments: {e: {}}, clusters: [{context: x}]', "this cluster needs its 'environment'"],
  ['clusters: [{context: x, environment: e}]', "there is no environment 'e'"],
  ['environments: {default: {context: z}}, clusters: [{context: x}]', 'is for the context z alone'],
  ['clusters: [{context: x, components: {b: {version: "1"}}}]', "there is no component 'b'"],
  [
    `environments: {default: {components: {a: {version: "1"}}}},
     clusters: [{context: x, components: {a: {helmArgs: [--version=2]}}}]`,
    "clusters[0].components.a.helmArgs: --version is also set by the field 'version'",
  ],
])('%s is refused', ([text = '', message = '']) => {
  expect(withComponent(text).problems.map((problem) => describeProblem(problem))).toEqual([
    expect.stringContaining(message),
  ]);
});

test.for([
  [{}, 'staging production-eu production-us'],
  [{ context: ['production-us', 'staging'] }, 'staging production-us'],
  [{ wave: ['production'] }, 'production-eu production-us'],
  [{ environment: ['default'] }, 'staging'],
  [{ environment: ['production'], context: ['production-eu'] }, 'production-eu'],
] as const)('%o picks %s', ([choice, contexts]) => {
  expect(pickClusters(example().clusters, choice).map(({ context }) => context)).toEqual(contexts.split(' '));
});

test.for([
  [{ context: ['stagin'] }, /has the context 'stagin'.*staging/],
  [
    { wave: ['canary'], context: ['staging', 'production-eu'] },
    /production-eu has no cluster in common with --wave/,
  ],
] as const)('%o is refused', ([choice, message]) => {
  expect(() => pickClusters(example().clusters, choice)).toThrow(message);
});

test.for([
  [['done', 'done'], false, 'done'],
  [['done', 'unreachable'], false, 'failed'],
  [['stopped'], false, 'failed'],
  [['not-started'], false, 'failed'],
  [['done', 'busy', 'not-started'], false, 'busy'],
  [['done', 'busy'], true, 'failed'],
  [['busy', 'unreachable'], false, 'failed'],
] as const)('%o, with changes: %s, is %s', ([statuses, changed, verdict]) => {
  const outcomes: ClusterOutcome[] = statuses.map((status) => Object({ status, components: [{ changed }] }));
  expect(verdictOfFleet(outcomes)).toBe(verdict);
});

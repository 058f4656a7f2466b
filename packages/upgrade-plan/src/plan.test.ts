import { readFileSync } from 'node:fs';
import { formatPath, parseYaml } from '@belay/core';
import { duplicateReleases } from '@belay/plan-components';
import { expect, test } from 'vitest';
import * as z from 'zod/mini';
import { readPlan, type Plan } from './plan.ts';
import { planSchema } from './schema.ts';
import { inEnvironment, selectComponents } from './select.ts';

const readText = (text: string) => readPlan(parseYaml(text)[0]?.value ?? null);
const read = (components: string, rest = '') =>
  readText(`apiVersion: belay/v1\nkind: UpgradePlan\ncomponents: [${components}]\n${rest}`);

/** `a b c<a d<` is four components: c needs a, and d needs nothing. `x/a` is a in the namespace x. */
function sketch(words: string) {
  const components = words.split(' ').map((word) => {
    const [id = '', needs] = word.split('<');
    return `{${id.replace(/^(\w+)\/|^/, (_, namespace) => `namespace: ${namespace ?? null}, name: `)}, chart: ./c${needs === undefined ? '' : `, needs: [${needs}]`}}`;
  });
  return read(components.join());
}

function valid({ plan, problems }: ReturnType<typeof read>): Plan {
  if (plan === undefined) throw new Error(JSON.stringify(problems));
  return plan;
}

const drawn = ({ components }: Plan) => components.map(({ id, needs }) => `${id}<${needs.join()}`).join(' ');
const lines = ({ problems }: ReturnType<typeof read>) =>
  problems.map(({ path, message }) => `${formatPath(path)}: ${message}`);

test.each([
  ['a b c', 'a< b<a c<b'],
  ['a b c<a', 'a< b<a c<a'],
  ['a b< c', 'a< b< c<b'],
  ['a<c b c<', 'c< a<c b<a'],
  ['x/a w/a b<x/a', 'x/a< w/a<x/a b<x/a'],
  ['a w/a b', 'a< w/a<a b<w/a'],
  ['x/a b<x/a c<a', 'a< b<a c<a'],
])('%s runs as %s', (written, order) => {
  expect(drawn(valid(sketch(written)))).toBe(order);
});

test.each([
  ['a b c', ['c', 'a'], 'a< c<a'],
  ['a b c', ['b', 'b'], 'b<'],
  ['a b<a c<a d<b,c', ['a', 'd'], 'a< d<a'],
  ['a b<a c<a d<b,c', ['b', 'c'], 'b< c<'],
  ['a<b b<c c<', ['a', 'c'], 'c< a<c'],
  ['x/a w/a z/b', ['x/a', 'z/b'], 'x/a< b<x/a'],
])('of %s, only %j run as %s', (written, only, order) => {
  expect(drawn(selectComponents(valid(sketch(written)), only))).toBe(order);
});

test('an unknown name cannot be selected', () => {
  expect(() => selectComponents(valid(sketch('api web')), ['wep'])).toThrow(
    "no component 'wep'. Did you mean 'web'?",
  );
});

test('a name that two components share cannot be selected', () => {
  expect(() => selectComponents(valid(sketch('x/a w/a')), ['a'])).toThrow(
    "more than one component 'a'. Write x/a or w/a.",
  );
});

test.each([
  ['x', []],
  ['w', [expect.stringMatching(/components\[0\], in the same namespace, since the default namespace is w/)]],
])('with the default namespace %s, a and w/a have the problems %j', (namespace, messages) => {
  const problems = duplicateReleases(valid(sketch('a w/a')).components, namespace);
  expect(problems.map(({ message }) => message)).toEqual(messages);
});

test('certificates refer to components as needs do', () => {
  const components = ['x, name: a', 'w, name: a', 'w, name: b'].map((id) => `{namespace: ${id}, chart: ./c}`);
  const withLeaves = (...references: string[]) =>
    read(
      components.join(),
      `authorities: [{name: ca, certFile: a, keyFile: b}]\ncertificates: [${references.map((component, index) => `{name: n${index}, authority: ca, component: ${component}, certValue: c, keyValue: k}`).join()}]`,
    );
  const { certificates } = valid(withLeaves('x/a', 'w/a', 'w/b'));
  expect(certificates.map(({ component }) => component)).toEqual(['x/a', 'w/a', 'b']);
  expect(lines(withLeaves('a'))).toEqual([expect.stringContaining('Write x/a or w/a')]);
  expect(lines(withLeaves('b', 'w/b'))[0]).toContain("the certificate 'n0' is kept there too");
});

test.each([
  ['x/a w/a b<a', "components[2].needs[0]: there is more than one component 'a'. Write x/a or w/a."],
  ['a w/a b<a', 'Write w/a, or give components[0] a namespace'],
  ['a b<x/a', "no component 'x/a'. To write it so, give components[0] that namespace"],
  ['x/a w/a x/a<', "components[2].name: 'a' is also the name of components[0]"],
  ['api web<apo', "components[1].needs[0]: there is no component 'apo'. Did you mean 'api'?"],
  ['a b a<', "components[2].name: 'a' is also the name of components[0]"],
  ['a<a', 'components[0].needs: the needs form a cycle: a -> a. Remove one'],
  ['a<b b', "a -> b -> a. Without needs, 'b' comes after the component above it"],
  ['Web', "components[0].name: 'Web' is not a release name"],
])('%s is refused', (written, message) => {
  expect(lines(sketch(written))).toEqual([expect.stringContaining(message)]);
});

test.each([
  ['version: 1.10', 'version: must be text, not a number. Put it in quotes.'],
  ['valueFiles: [a]', "Did you mean 'valuesFiles'?"],
  ['values: [a]', 'values: must be a map'],
  ['values: {id: 9007199254740993}', 'values.id: Helm would round an integer this large'],
  ['wait: maybe', 'wait: must be true or false'],
  ['crds: replace', 'crds: must be one of: create, apply'],
  ['timeout: 5 minutes', "timeout: '5 minutes' is not a duration"],
  ["namespace: '{{workflow.name}}'", "is not a namespace's name"],
  ['crds: apply, helmArgs: [--skip-crds]', "--skip-crds contradicts 'crds: apply'"],
  ['helmArgs: [--forse]', 'helmArgs: unknown flag --forse'],
  ['helmArgs: [--kube-context=other]', '--kube-context cannot be set for one release'],
  ['helmArgs: [--dry-run]', '--dry-run cannot be set for one release'],
  ["version: '1', helmArgs: [--version, '2']", "--version is also set by the field 'version'"],
  [
    "valuesFiles: [{command: 'sops -d x'}]",
    'valuesFiles[0]: must be a path, a URL, or a command as a list of words',
  ],
  ['labels: {tier: 1}', 'labels.tier: must be text, not a number. Put it in quotes.'],
  ['valuesFrom: []', "unknown field 'valuesFrom'"],
])('a component with %s is refused', (fields, message) => {
  expect(lines(read(`{name: a, chart: ./c, ${fields}}`))).toEqual([expect.stringContaining(message)]);
});

const labelled = valid(
  read(`{name: db, namespace: data, chart: ./c, labels: {tier: data}}, {name: api, chart: ./c, labels: {tier: app, team: a}},
    {name: web, chart: ./c, labels: {tier: app}}`),
);

test.each([
  [[], ['tier=app'], 'api< web<api'],
  [[], ['tier=app,!team'], 'web<'],
  [[], ['namespace=data', 'name in (web)'], 'db< web<db'],
  [['db'], ['team'], 'db< api<db'],
])('--only %j and --selector %j run as %s', (only, selectors, order) => {
  expect(drawn(selectComponents(labelled, only, selectors))).toBe(order);
});

test.each([
  [
    'tier=ap',
    "no component matches 'tier=ap'. Besides name and namespace, the plan's labels are: tier=data, tier=app, team=a.",
  ],
  [' ', 'the selector is empty'],
  ['tier:app', 'is not a requirement'],
])('the selector %j is refused', (selector, message) => {
  expect(() => selectComponents(labelled, [], [selector])).toThrow(message);
});

const staged = (environments: string) =>
  read(
    `{name: db, chart: ./c, version: '1', valuesFiles: [a.yaml], values: {size: 1}, helmArgs: [--atomic]},
     {name: debug, chart: ./c, enabled: false}, {name: web, chart: ./c}`,
    `environments: ${environments}`,
  );

test("an environment's values go over all of the component's, and its other fields replace them", () => {
  const written = staged(`{test: {components: {debug: {enabled: true}}}, bare: null,
    live: {context: eu, components: {db: {version: '2', valuesFiles: [{command: [sops]}], values: {size: null}, helmArgs: [--force]}}}}`);
  const { plan, environment } = inEnvironment(valid(written), 'live');
  expect(environment?.context).toBe('eu');
  expect(drawn(plan)).toBe('db< web<db');
  expect(plan.components[0]).toMatchObject({ chart: './c', version: '2', helmArgs: ['--atomic', '--force'] });
  expect(plan.components[0]?.layers).toEqual([
    { kind: 'file', file: 'a.yaml', path: ['components', 0, 'valuesFiles', 0] },
    { kind: 'inline', values: { size: 1 }, path: ['components', 0, 'values'] },
    {
      kind: 'command',
      command: ['sops'],
      path: ['environments', 'live', 'components', 'db', 'valuesFiles', 0],
    },
    { kind: 'inline', values: { size: null }, path: ['environments', 'live', 'components', 'db', 'values'] },
  ]);
  expect(drawn(inEnvironment(valid(written), 'test').plan)).toBe('db< debug<db web<debug');
  expect(drawn(inEnvironment(valid(written), 'bare').plan)).toBe('db< web<db');
});

test.each([
  ['{live: {}, test: {}}', undefined, 'none is chosen. Choose one with --environment: live, test.'],
  ['{live: {}}', 'liv', "no environment 'liv'. Did you mean 'live'?"],
  ['{}', 'live', 'It has none'],
])('of the environments %s, %s cannot be chosen', (environments, name, message) => {
  expect(() => inEnvironment(valid(staged(environments)), name)).toThrow(message);
});

test('without a name, the environment is the one called default', () => {
  expect(
    inEnvironment(valid(staged('{live: {}, default: {context: a}}')), undefined).environment?.context,
  ).toBe('a');
});

test.each([
  ['wep: {}', "environments.live.components.wep: there is no component 'wep'. Did you mean 'web'?"],
  ['web: {namespace: x}', "unknown field 'namespace'"],
  ['web: {timeout: soon}', "environments.live.components.web.timeout: 'soon' is not a duration"],
  ['db: {helmArgs: [--version=2]}', "--version is also set by the field 'version'"],
])('an environment with %s is refused', (fields, message) => {
  expect(lines(staged(`{live: {components: {${fields}}}}`))).toEqual([expect.stringContaining(message)]);
});

test('a plan needs a component', () => {
  expect(lines(read(''))).toEqual(['components: must not be empty']);
});

test('values keep their types, nulls and braces; any other null field is absent', () => {
  const plan = valid(
    read(
      `{name: a, chart: ./c, needs: null, values: {gone: null, id: 9007199254740991, t: '{{= x }}', s: '1'}}`,
    ),
  );
  expect(plan.components[0]?.layers).toMatchObject([
    { values: { gone: null, id: 2 ** 53 - 1, t: '{{= x }}', s: '1' } },
  ]);
});

test('the sections about certificates are checked', () => {
  const sections = `
authorities: [{name: ca, certFile: a, keyFile: b, trustedBy: [{kubeconfig: true}], signers: [{component: a, certValue: c}]}]
certificates: [{name: leaf, authority: ca, certFile: l, keyFile: k, usages: [serverAuth, client auth], servedAt: ['service/a/b:443', '[::1]:1']}]
hooks: {issue: [./copy]}`;
  expect(valid(read('{name: a, chart: ./c}', sections)).certificates[0]?.usages).toEqual([
    'server auth',
    'client auth',
  ]);
  const broken = `
authorities: [{name: ca, certFile: a, keyFile: b, trustedBy: [{component: b, value: 'x[0]'}, {}], restart: [kube-proxy]}]
certificates:
  - {name: leaf, authority: cq, certFile: ./a, validity: 1y, servedAt: ['https://host']}
  - {name: leaf, authority: ca, component: a, certValue: c}`;
  expect(read('{name: a, chart: ./c}', broken).problems.map(({ path }) => path.join('.'))).toEqual([
    'authorities.0.trustedBy.0.component',
    'authorities.0.restart.0',
    'authorities.0.trustedBy.0.value',
    'authorities.0.trustedBy.1',
    'certificates.0.certFile',
    'certificates.0.validity',
    'certificates.0.authority',
    'certificates.0',
    'certificates.0.servedAt.0',
    'certificates.1.name',
    'certificates.1.keyValue',
  ]);
  expect(lines(read('{name: a, chart: ./c}', 'hooks: {isue: [x]}'))).toEqual([
    expect.stringContaining("Did you mean 'issue'?"),
  ]);
});

test("the manual's example is valid, and it names every field of a component", () => {
  const manual = readFileSync(new URL('../../../docs/plans.md', import.meta.url), 'utf8');
  expect(readText(manual.split(/```(?:yaml)?/)[1] ?? '').problems).toEqual([]);
  const fields = Object.keys(planSchema.shape.components.def.innerType.def.element.shape);
  expect(fields.filter((field) => !manual.includes(`\`${field}\``))).toEqual([]);
});

test('the published JSON Schema is that of the code', async () => {
  const schema = z.toJSONSchema(planSchema, { target: 'draft-7', io: 'input', unrepresentable: 'any' });
  await expect(
    `${JSON.stringify({ title: "Belay's upgrade plan", ...schema }, null, 1)}\n`,
  ).toMatchFileSnapshot('../../../docs/schemas/plan.json');
});

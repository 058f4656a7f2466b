import { objectAt, parseYaml } from '@belay/core';
import { expect, test } from 'vitest';
import { chartOf } from './chart.ts';
import { releaseOf } from './draft.ts';
import { settingsOf } from './settings.ts';
import { valuesOf } from './values.ts';

const map = (text: string) => objectAt(parseYaml(`{${text}}`)[0]?.value) ?? {};
const objects = map(`
  ConfigMap a/base: {data: {values.yaml: "m: {a: 1, b: 1}\\nl: [1, 2]", broken: "a: [", count: '3', quoted: "'3'", list: '{x,true}'}},
  Secret a/login: {data: {password: ${btoa('p,w')}}},
  HelmRepository a/web: {spec: {url: 'https://user:token@charts.example.com/'}},
  HelmRepository b/oci: {spec: {type: oci, url: 'oci://registry.example.com/charts', insecure: true}},
  OCIRepository a/tagged: {spec: {url: 'oci://registry.example.com/db', ref: {tag: 1.2.3}}},
  OCIRepository a/pinned: {spec: {url: 'oci://registry.example.com/db', ref: {tag: 1.2.3, digest: 'sha256:00'}}},
  HelmChart a/made: {spec: {chart: db, version: 2.x, sourceRef: {kind: HelmRepository, name: web}}}`);
const find = (kind: string, namespace: string, name: string) =>
  Promise.resolve(objectAt(objects, `${kind} ${namespace}/${name}`));
const base = 'kind: ConfigMap, name: base';

test.for([
  [`valuesFrom: [{${base}}], values: {m: {b: null}, l: [3]}`, 'm: {a: 1, b: null}, l: [3]'],
  [
    `valuesFrom: [{${base}, valuesKey: count, targetPath: 'l[1].a\\.b'}], values: {l: [0, {c: 1}]}`,
    'l: [0, {a.b: 3, c: 1}]',
  ],
  [
    `valuesFrom: [{${base}, valuesKey: quoted, targetPath: a}, {${base}, valuesKey: list, targetPath: b}]`,
    "a: '3', b: [x, true]",
  ],
  [
    'valuesFrom: [{kind: Secret, name: login, valuesKey: password, targetPath: pw, literal: true}], values: {pw: old}',
    "pw: 'p,w'",
  ],
  ['valuesFrom: [{kind: Secret, name: absent, optional: true}]', ''],
])('%s gives the values %s', async ([spec = '', values = '']) => {
  expect(await valuesOf(map(spec), 'a', find)).toEqual({ values: map(values), todo: [] });
});

test.for([
  ['kind: Secret, name: absent', 'the Secret a/absent does not exist'],
  [`${base}, valuesKey: absent, optional: true`, 'has no key absent'],
  [`${base}, valuesKey: broken`, 'has no map in broken'],
])('values from %s are left to do', async ([reference, cause = '']) => {
  expect((await valuesOf(map(`valuesFrom: [{${reference}}]`), 'a', find)).todo).toEqual([
    expect.stringContaining(cause),
  ]);
});

test.for([
  [
    'chart: {spec: {chart: db, sourceRef: {kind: HelmRepository, name: web}}}',
    { chart: 'db', repo: 'https://charts.example.com' },
  ],
  [
    'chart: {spec: {chart: db, sourceRef: {kind: HelmRepository, name: oci, namespace: b}}}',
    { chart: 'oci://registry.example.com/charts/db' },
  ],
  [
    'chartRef: {kind: OCIRepository, name: tagged}',
    { chart: 'oci://registry.example.com/db', version: '1.2.3' },
  ],
  ['chartRef: {kind: OCIRepository, name: pinned}', { chart: 'oci://registry.example.com/db@sha256:00' }],
  [
    'chartRef: {kind: HelmChart, name: made}',
    { chart: 'db', repo: 'https://charts.example.com', version: '2.x' },
  ],
  ['chart: {spec: {chart: ./db, sourceRef: {kind: GitRepository, name: infra}}}', undefined],
  ['chartRef: {kind: OCIRepository, name: absent}', undefined],
] as const)('the chart of %s', async ([spec, source]) => {
  const chart = await chartOf(map(spec), 'a', find);
  expect(chart.source).toEqual(source && { kind: 'remote', ...source });
  expect(chart.warning === undefined).toBe(source !== undefined);
});

test.for([
  ['web', '', 'flux/web'],
  ['web', 'targetNamespace: shop', 'shop/shop-web'],
  ['web', 'targetNamespace: shop, releaseName: front', 'shop/front'],
  ['w'.repeat(54), '', `flux/${'w'.repeat(40)}-eb0ae3ae23fa`],
])('the HelmRelease %s with %j is the release %s', ([name = '', spec = '', release]) => {
  const id = releaseOf({ name, namespace: 'flux' }, map(spec));
  expect(`${id.namespace}/${id.name}`).toBe(release);
});

test('settings become fields and flags, and what has no equivalent is named', () => {
  const { settings, todo } = settingsOf(
    map(`interval: 1h, timeout: 1m, maxHistory: 3, test: {enable: false}, postRenderers: [{}], invented: 1,
      install: {createNamespace: true, crds: Skip}, upgrade: {crds: CreateReplace, disableWait: true, force: true, remediation: {retries: 3}}`),
  );
  expect(settings).toEqual({
    createNamespace: true,
    wait: false,
    timeout: '1m',
    crds: 'apply',
    helmArgs: ['--force', '--atomic', '--history-max=3'],
  });
  expect(todo).toEqual([expect.stringContaining("'postRenderers'"), expect.stringContaining("'invented'")]);
});

import type { Json, JsonObject } from '@belay/core';
import fc from 'fast-check';

/** Successive manifests of one object. After each is applied, another writer may patch the object. */
export interface History {
  apiVersion: string;
  kind: string;
  rounds: { apply: JsonObject; meddle?: JsonObject | undefined }[];
}

const app = { app: 'x' };
const container = (name: string, rest: JsonObject = {}) => ({ name, image: 'example.invalid/a', ...rest });
const pod = (spec: JsonObject) => ({ template: { spec } });
const deployment = (spec: JsonObject) => ({
  spec: {
    paused: true,
    replicas: 0,
    selector: { matchLabels: app },
    template: { metadata: { labels: app }, spec: { containers: [container('web')] } },
    ...spec,
  },
});
const service = (...ports: JsonObject[]) => ({ spec: { clusterIP: 'None', ports } });

/** The first manifest, another writer's patch, and the manifests that follow. */
function history(type: string, first: JsonObject, meddle: JsonObject, ...later: JsonObject[]): History {
  const [apiVersion = '', kind = ''] = type.split(' ');
  return { apiVersion, kind, rounds: [{ apply: first, meddle }, ...later.map((apply) => ({ apply }))] };
}

export function writtenHistories(customVersion: string): History[] {
  const goose = `${customVersion} Goose`;
  const budget = (matchLabels: JsonObject) => ({ spec: { minAvailable: 1, selector: { matchLabels } } });
  const finalizers = (...names: string[]) => ({
    metadata: { finalizers: names.map((n) => `example.com/${n}`) },
  });
  const rolling = deployment({ strategy: { type: 'RollingUpdate' } });
  const volume = (source: JsonObject) =>
    pod({ containers: [container('a')], volumes: [{ name: 'v', ...source }] });
  const dns = [
    { name: 'tcp', port: 53, protocol: 'TCP' },
    { name: 'udp', port: 53, protocol: 'UDP' },
  ];
  return [
    history(
      'v1 ConfigMap',
      { data: { a: '1', b: '2' } },
      { data: { a: 'x', c: 'x' } },
      { data: { a: '3' } },
      {},
    ),
    history('v1 ConfigMap', { data: { '10': '<&>', '9': 'é\u2028😀', Z: '\b\f\u007f' } }, {}, { data: {} }),
    history(
      'v1 ConfigMap',
      { data: { a: null } },
      { data: { a: 'x' } },
      { data: { a: null } },
      { data: null },
    ),
    history(
      'v1 ConfigMap',
      { metadata: { creationTimestamp: null, annotations: null, labels: app } },
      {},
      {},
    ),
    history(
      'v1 ConfigMap',
      { metadata: { annotations: { a: null } } },
      {},
      { metadata: { annotations: { a: null, b: 'x' } } },
    ),
    history('v1 ConfigMap', finalizers('a', 'b'), finalizers('x'), finalizers('c', 'b'), finalizers()),
    history(
      'v1 Secret',
      { stringData: { a: '1', b: '2' } },
      { data: { c: 'eA==' } },
      { stringData: { a: '3' } },
    ),
    history(
      'v1 ServiceAccount',
      { secrets: [{ name: 'a' }] },
      { secrets: [{ name: 'x' }] },
      { secrets: [] },
      {},
    ),
    history(
      'v1 Service',
      service({ name: 'a', port: 80 }),
      service({ name: 'x', port: 9 }),
      service({ name: 'b', port: 81 }),
    ),
    history('v1 Service', service(...dns), {}, service(...dns), service(...dns, { name: 'web', port: 80 })),
    history(
      'v1 PodTemplate',
      volume({}),
      {},
      volume({ secret: { secretName: 's' } }),
      volume({ emptyDir: {} }),
    ),
    history(
      'apps/v1 Deployment',
      deployment({}),
      {},
      deployment({ strategy: { type: 'Recreate' } }),
      deployment({}),
    ),
    history(
      'apps/v1 Deployment',
      rolling,
      { spec: { strategy: { rollingUpdate: { maxSurge: 7 } } } },
      rolling,
    ),
    history(
      'policy/v1 PodDisruptionBudget',
      budget(app),
      budget({ ...app, x: 'y' }),
      budget(app),
      budget({ b: 'c' }),
    ),
    history(
      goose,
      { spec: { list: [{ name: 'a' }] } },
      { spec: { list: [{ name: 'x' }], x: 1 } },
      { spec: { list: [{ name: 'b' }] } },
    ),
    history(goose, { spec: { a: null, b: 1 } }, { spec: { a: 1 } }, { spec: { a: null, b: null } }),
    history(
      goose,
      { spec: { big: 2n ** 62n + 1n, small: 1e-7, half: 0.5 } },
      {},
      { spec: { big: 2n ** 62n + 1n } },
    ),
    history(goose, finalizers('a'), finalizers('a', 'x'), finalizers('b')),
  ];
}

const some = <T>(...values: T[]) => fc.constantFrom(...values);
const partial = (fields: Record<string, fc.Arbitrary<Json>>): fc.Arbitrary<JsonObject> =>
  fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const word = some('p', 'q');
const labels = partial({ a: word, b: word, c: word });

/** Items told apart by `key`, in any order. */
const keyed = (key: string, ids: Json[], rest: fc.Arbitrary<JsonObject>, minLength = 0) =>
  fc
    .tuple(fc.shuffledSubarray(ids, { minLength }), fc.array(rest, { minLength: ids.length, size: 'xsmall' }))
    .map(([chosen, rests]) => chosen.map((id, index) => ({ ...rests[index], [key]: id })));

const containerFields = partial({
  args: fc.array(word, { maxLength: 2 }),
  env: keyed('name', ['A', 'B', 'C', 'D'], partial({ value: word })),
  ports: keyed('containerPort', [9, 80, 443], partial({ protocol: some('TCP', 'UDP') })),
  resources: partial({ limits: partial({ cpu: some('1', '2'), memory: some('1Gi') }) }),
  workingDir: some('/a', '/b', null),
}).map((fields) => ({ ...fields, image: 'example.invalid/a' }));

const sources = some<JsonObject>(
  { emptyDir: {} },
  { secret: { secretName: 's' } },
  { configMap: { name: 'c' } },
);
const podFields = partial({
  nodeSelector: labels,
  tolerations: keyed('key', ['a', 'b'], partial({ value: word })),
  imagePullSecrets: keyed('name', ['a', 'b', 'c'], partial({})),
});
const finalizerList = fc.shuffledSubarray(['example.com/a', 'example.com/b', 'example.com/c']);
const metadata = partial({ labels, annotations: labels, finalizers: finalizerList });

const podTemplate = (volumes: fc.Arbitrary<Json>) =>
  fc
    .tuple(metadata, podFields, keyed('name', ['a', 'b', 'c'], containerFields, 1), volumes)
    .map(([meta, fields, containers, list]) => ({
      metadata: meta,
      ...pod({ ...fields, containers, volumes: list }),
    }));

const leaf = some<Json>(1, 'p', true, [], [1, 2], [{ name: 'a' }], {});
const tree = (depth: number): fc.Arbitrary<JsonObject> => {
  const value = depth === 0 ? leaf : fc.oneof(leaf, tree(depth - 1), tree(depth - 1));
  return partial({ a: value, b: value, c: value });
};
const gooseBody = fc.record({ metadata, spec: tree(2) }, { noNullPrototype: true });

export function generatedHistories(customVersion: string): fc.Arbitrary<History> {
  const of = (apiVersion: string, kind: string, apply: fc.Arbitrary<JsonObject>, meddle: typeof apply) =>
    fc
      .array(fc.record({ apply, meddle: fc.option(meddle, { nil: undefined, freq: 3 }) }), {
        minLength: 4,
        maxLength: 4,
      })
      .map((rounds) => ({ apiVersion, kind, rounds }));
  const ours = podTemplate(keyed('name', ['a', 'b', 'c'], sources));
  const builtIn = of('v1', 'PodTemplate', ours, podTemplate(fc.constant([{ name: 'x', emptyDir: {} }])));
  return fc.oneof(builtIn, builtIn, of(customVersion, 'Goose', gooseBody, gooseBody));
}

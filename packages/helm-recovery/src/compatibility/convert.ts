// Says the same in a later version of an API. Helm patches from a stored manifest, and applies it in a rollback.
import {
  entriesOf,
  isJsonObject,
  listAt,
  objectAt,
  textAt,
  valueAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import { apiOf, groupOf, type ApiKind } from '../manifests/manifest.ts';
import { removalOf } from './removed-apis.ts';

type Change = (object: JsonObject) => JsonObject;
type Conversion = (object: JsonObject, from: string, to: string) => JsonObject;

/** The object in another version. A default that the versions disagree on is written out, so that it keeps its meaning. */
export function convert(object: JsonObject, apiVersion: string): JsonObject {
  const api = apiOf(object);
  const conversion = convertsFields(api) ? conversions.get(api.kind) : undefined;
  return { ...(conversion?.(object, api.apiVersion, apiVersion) ?? object), apiVersion };
}

/** If not, `convert` changes only the `apiVersion`, and the fields may be wrong for it. */
export function convertsFields(api: ApiKind): boolean {
  const isUnstable = api.apiVersion.includes('alpha') || groupOf(api) === 'resource.k8s.io';
  return removalOf(api) !== undefined && !isUnstable && !/^(CertificateSigningRequest|Event)$/.test(api.kind);
}

/** Changes the object at a dotted path, in each item of any list on the way. What is missing stays missing. */
function at(object: JsonObject, path: string, change: Change): JsonObject {
  const [key = '', ...rest] = path.split('.');
  const visit = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(visit);
    if (!isJsonObject(value)) return value;
    return rest.length > 0 ? at(value, rest.join('.'), change) : change(value);
  };
  const value = valueAt(object, key);
  return value === undefined ? object : { ...object, [key]: visit(value) };
}

/** A template that prints nothing after a key leaves a null, which the server takes for no value. */
function withDefaults(object: JsonObject | undefined, defaults: JsonObject): JsonObject {
  const missing = entriesOf(defaults).filter(([key]) => (valueAt(object, key) ?? null) === null);
  return { ...object, ...Object.fromEntries(missing) };
}

const workload: Conversion = (object, from) =>
  at(object, 'spec', (spec) => {
    const selector = { matchLabels: objectAt(spec, 'template', 'metadata', 'labels') };
    const result = withDefaults(
      { ...spec, rollbackTo: undefined, templateGeneration: undefined },
      { selector },
    );
    if (from === 'apps/v1beta2' || object.kind === 'ReplicaSet') return result;
    if (object.kind !== 'Deployment')
      return { ...result, updateStrategy: withDefaults(objectAt(spec.updateStrategy), { type: 'OnDelete' }) };
    if (from === 'apps/v1beta1') return withDefaults(result, { revisionHistoryLimit: 2 });
    const unlimited = 2 ** 31 - 1;
    const strategy = withDefaults(objectAt(spec.strategy), { type: 'RollingUpdate' });
    const rollingUpdate = withDefaults(objectAt(strategy.rollingUpdate), { maxSurge: 1, maxUnavailable: 1 });
    return withDefaults(
      { ...result, strategy: strategy.type === 'RollingUpdate' ? { ...strategy, rollingUpdate } : strategy },
      { revisionHistoryLimit: unlimited, progressDeadlineSeconds: unlimited },
    );
  });

const ingressBackend: Change = ({ serviceName: name, servicePort: port, ...rest }) =>
  name
    ? { ...rest, service: { name, port: typeof port === 'string' ? { name: port } : { number: port } } }
    : rest;

const ingress: Conversion = (object) => {
  const paths = at(object, 'spec.rules.http.paths', (path) =>
    withDefaults(at(path, 'backend', ingressBackend), { pathType: 'ImplementationSpecific' }),
  );
  return at(paths, 'spec', ({ backend, ...spec }) =>
    isJsonObject(backend) ? { ...spec, defaultBackend: ingressBackend(backend) } : spec,
  );
};

/** An empty selector selected no pod, and in `policy/v1` selects all. The server reads it back as this one. */
const disruptionBudget: Conversion = (object) =>
  at(object, 'spec.selector', (selector) => {
    const terms = [
      ...Object.keys(objectAt(selector.matchLabels) ?? {}),
      ...listAt(selector.matchExpressions),
    ];
    const key = 'pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match';
    return terms.length > 0 ? selector : { matchExpressions: [{ key, operator: 'Exists' }] };
  });

const metricSource: Change = (source) => {
  const { name, container, metricName, target: describedObject } = source;
  const averageUtilization = source.targetAverageUtilization ?? undefined;
  const averageValue = source.targetAverageValue ?? source.averageValue ?? undefined;
  const value = source.targetValue ?? undefined;
  const type =
    averageUtilization !== undefined ? 'Utilization' : averageValue !== undefined ? 'AverageValue' : 'Value';
  const metric = metricName && { name: metricName, selector: source.selector ?? source.metricSelector };
  return {
    name,
    container,
    describedObject,
    metric,
    target: { type, averageUtilization, averageValue, value },
  };
};

const autoscaler: Conversion = (object, from) =>
  from === 'autoscaling/v2beta1'
    ? ['resource', 'containerResource', 'pods', 'object', 'external'].reduce(
        (result, source) => at(result, `spec.metrics.${source}`, metricSource),
        object,
      )
    : object;

/** `sideEffects: Unknown` stays valid in an object that has it. Only the webhook's author can say more. */
const webhooks: Conversion = (object) =>
  at(object, 'webhooks', (webhook) =>
    withDefaults(webhook, {
      admissionReviewVersions: ['v1beta1'],
      failurePolicy: 'Ignore',
      matchPolicy: 'Exact',
      sideEffects: 'Unknown',
      timeoutSeconds: 30,
    }),
  );

const priorityLevel: Conversion = (object, _, to) =>
  at(object, 'spec.limited', (limited) => {
    if (/v1beta[12]$/.test(to)) return limited;
    const { assuredConcurrencyShares, nominalConcurrencyShares, ...rest } = limited;
    // Zero used to stand for the default.
    return {
      ...rest,
      nominalConcurrencyShares: assuredConcurrencyShares || nominalConcurrencyShares || undefined,
    };
  });

const endpointSlice: Conversion = (object) =>
  at(object, 'endpoints', ({ topology, ...endpoint }) =>
    withDefaults(endpoint, {
      nodeName: textAt(topology, 'kubernetes.io/hostname'),
      zone: textAt(topology, 'topology.kubernetes.io/zone'),
    }),
  );

/** A v1 schema makes the server drop each field that it does not name, unless every level says otherwise. */
function keepingUnknownFields(schema: JsonObject): JsonObject {
  const inner = at(at(schema, 'items', keepingUnknownFields), 'additionalProperties', keepingUnknownFields);
  const nested = at(inner, 'properties', (properties) =>
    Object.fromEntries(
      entriesOf(properties).map(([name, each]) => [
        name,
        isJsonObject(each) ? keepingUnknownFields(each) : each,
      ]),
    ),
  );
  const isObject = (schema.type ?? 'object') === 'object' && !schema['x-kubernetes-int-or-string'];
  return isObject ? { ...nested, 'x-kubernetes-preserve-unknown-fields': true } : nested;
}

const customResourceDefinition: Conversion = (object) =>
  at(object, 'spec', (given) => {
    const { version, versions, validation, subresources, additionalPrinterColumns, ...spec } = given;
    const convertVersion = (each: JsonObject): JsonObject => {
      const own = withDefaults(each, { schema: validation, subresources, additionalPrinterColumns });
      const root = withDefaults(objectAt(own.schema, 'openAPIV3Schema'), { type: 'object' });
      // The server keeps metadata by itself, and refuses a schema that has a say in it.
      const metadata = valueAt(root, 'properties', 'metadata');
      const keeping = at(keepingUnknownFields(root), 'properties', (fields) => ({ ...fields, metadata }));
      const schema = { openAPIV3Schema: spec.preserveUnknownFields === false ? root : keeping };
      return at({ ...own, schema }, 'additionalPrinterColumns', ({ JSONPath, ...column }) => ({
        ...column,
        jsonPath: JSONPath,
      }));
    };
    const listed = listAt(versions).filter(isJsonObject);
    const all = listed.length > 0 ? listed : [{ name: version, served: true, storage: true }];
    const result = { ...spec, preserveUnknownFields: undefined, versions: all.map(convertVersion) };
    return at(withDefaults(result, { scope: 'Namespaced' }), 'conversion', (conversion) => {
      const { webhookClientConfig: clientConfig, conversionReviewVersions, ...rest } = conversion;
      const webhook = { clientConfig, conversionReviewVersions: conversionReviewVersions ?? ['v1beta1'] };
      return clientConfig ? { ...rest, webhook } : rest;
    });
  });

/** Every other kind has the same fields in its beta and stable versions. */
const conversions: ReadonlyMap<string, Conversion> = new Map(
  Object.entries({
    CustomResourceDefinition: customResourceDefinition,
    DaemonSet: workload,
    Deployment: workload,
    EndpointSlice: endpointSlice,
    HorizontalPodAutoscaler: autoscaler,
    Ingress: ingress,
    MutatingWebhookConfiguration: webhooks,
    PodDisruptionBudget: disruptionBudget,
    PriorityLevelConfiguration: priorityLevel,
    ReplicaSet: workload,
    StatefulSet: workload,
    ValidatingWebhookConfiguration: webhooks,
  }),
);

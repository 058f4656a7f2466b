import { persistenceSchema, type Persistence } from '@belay/archive';
import {
  BelayError,
  checkShape,
  didYouMean,
  entriesOf,
  errorAt,
  formatPath,
  isJsonObject,
  objectAt,
  parseYaml,
  withoutNulls,
  type Json,
  type JsonObject,
  type Problem,
} from '@belay/core';
import { RateLimit } from '@belay/kube';
import type { PodSettings } from '@belay/pods';
import { checkDefaultSpec, repositorySchema, type Repository } from '@belay/workflow';
import * as z from 'zod/mini';
import { duration } from './duration.ts';
import { ssoSchema, type Sso } from './sso.ts';

/** What Belay takes from Argo's controller ConfigMap. */
export interface Config extends PodSettings {
  readonly instanceID?: string | undefined;
  readonly namespace?: string | undefined;
  readonly workflowDefaults?: JsonObject | undefined;
  readonly workflowRestrictions?:
    | { readonly templateReferencing?: 'Strict' | 'Secure' | '' | undefined }
    | undefined;
  /** For a workflow whose namespace has no default repository of its own. */
  readonly artifactRepository?: Repository | undefined;
  /** The stores, besides that one, that the server may download from for a caller. */
  readonly artifactStores?: readonly string[] | undefined;
  /** The namespace of the ConfigMap. It may have repositories that every workflow can name. */
  readonly ownNamespace?: string | undefined;
  /** How many workflows may run at once, in all and in each namespace. Zero is no limit. */
  readonly parallelism?: number | undefined;
  readonly namespaceParallelism?: number | undefined;
  readonly persistence?: Persistence | undefined;
  readonly sso?: Sso | undefined;
  /** How many finished Workflows of each phase are kept. A phase without a count has no limit. */
  readonly retentionPolicy?:
    | Readonly<Partial<Record<'completed' | 'failed' | 'errored', number | undefined>>>
    | undefined;
  readonly nodeEvents?: Switch | undefined;
  readonly workflowEvents?: Switch | undefined;
  /** `metricsTTL` is how long a series of a workflow's own metrics outlasts its last sample, in milliseconds. */
  readonly metricsConfig?: { readonly metricsTTL?: number | undefined } | undefined;
}

type Switch = { readonly enabled?: boolean | undefined };

export const defaultConfig: Config = { executor: {}, images: new Map() };

const text = z.optional(z.string());
const textList = z.optional(z.array(z.string()));
const map = z.custom<JsonObject>(isJsonObject, 'must be a map');
const count = z.optional(z.int().check(z.minimum(0)));
const enabled = z.optional(z.boolean());
const executor = {
  image: text,
  imagePullPolicy: text,
  resources: z.optional(map),
  securityContext: z.optional(map),
  env: z.optional(z.array(map)),
};
/** The settings of which Belay takes only some fields. */
const partial = {
  executor,
  nodeEvents: { enabled },
  workflowEvents: { enabled },
  metricsConfig: { metricsTTL: z.optional(duration) },
};
const fields = {
  instanceID: text,
  namespace: text,
  workflowDefaults: z.optional(map),
  workflowRestrictions: z.optional(
    z.strictObject({ templateReferencing: z.optional(z.enum(['Strict', 'Secure', ''])) }),
  ),
  parallelism: count,
  namespaceParallelism: count,
  resourceRateLimit: z.optional(z.strictObject({ limit: z.number().check(z.positive()), burst: count })),
  mainContainer: z.optional(map),
  artifactRepository: z.optional(repositorySchema),
  artifactStores: z.optional(
    z.array(
      z
        .string()
        .check(
          z.refine(
            (url) => /^https?:\/\/[^/]+\/?$/.test(url) && URL.canParse(url),
            'must be a scheme and a host, such as https://minio.example:9000',
          ),
        ),
    ),
  ),
  executor: z.optional(z.object(executor)),
  nodeEvents: z.optional(z.object(partial.nodeEvents)),
  workflowEvents: z.optional(z.object(partial.workflowEvents)),
  metricsConfig: z.optional(z.object(partial.metricsConfig)),
  persistence: z.optional(persistenceSchema),
  sso: z.optional(ssoSchema),
  retentionPolicy: z.optional(z.strictObject({ completed: count, failed: count, errored: count })),
  failedPodRestart: z.optional(z.strictObject({ enabled, maxRestarts: count })),
  images: z.optional(z.record(z.string(), z.object({ entrypoint: textList, cmd: textList }))),
};

/** Argo's settings that restrict or protect, and that Belay cannot honour, with the values that ask for nothing more. */
const refusedSettings = new Map<string, readonly Json[]>([
  ['disableAgentPodCreation', [null, false]],
  ['initialDelay', [null, '0s']],
  ['kubeConfig', [null]],
  ['podGCDeleteDelayDuration', [null, '0s', '5s']],
]);
/** A name near one of these is taken for a typing error. */
const protectiveSettings = [
  'workflowRestrictions',
  'workflowDefaults',
  'mainContainer',
  'parallelism',
  'namespaceParallelism',
  'resourceRateLimit',
  'persistence',
];

/** Argo takes each setting as a key of its own, or all of them under `config`. It does no I/O. */
export function readConfig(data: JsonObject): { config: Config; warnings: string[] } {
  const settings = settingsIn(data);
  const { value, problems } = checkShape(z.object(fields), withoutNulls(settings));
  const errors = [...problems, ...refusalsIn(settings), ...problemsInDefaults(value?.workflowDefaults)];
  if (value === undefined || errors.length > 0) {
    const reason = errors.map(({ path, message }) => `${formatPath(path)} ${message}`).join('; ');
    throw new BelayError('InvalidManifest', reason, { remedy: 'Fix the setting.' });
  }
  const warnings = ignoredIn(settings).map(
    (name) => `the setting '${name}' is not supported by Belay, and is ignored`,
  );
  const isArgoImage = /argoexec/.test(value.executor?.image ?? '');
  if (isArgoImage) warnings.push("the setting 'executor.image' names Argo's executor, and is ignored");
  const { resourceRateLimit: rate, ...others } = value;
  const config = {
    ...others,
    creationRate: rate && new RateLimit(rate.limit, rate.burst ?? 1),
    executor: { ...value.executor, ...(isArgoImage && { image: undefined }) },
    images: new Map(Object.entries(value.images ?? {})),
  };
  return { config, warnings };
}

/** The settings that have no effect, as `NAME` or `NAME.FIELD`. */
export function ignoredIn(settings: JsonObject): string[] {
  return [
    ...Object.keys(settings).filter((key) => !Object.hasOwn(fields, key)),
    ...Object.entries(partial).flatMap(([name, taken]) =>
      Object.keys(objectAt(settings, name) ?? {}).flatMap((key) =>
        Object.hasOwn(taken, key) ? [] : `${name}.${key}`,
      ),
    ),
  ];
}

function refusalsIn(settings: JsonObject): Problem[] {
  return entriesOf(settings).flatMap(([key, value]) => {
    if (refusedSettings.get(key)?.includes(value) === false)
      return errorAt([key], 'cannot be honoured by Belay, and is not safe to ignore');
    const guess = Object.hasOwn(fields, key) ? undefined : didYouMean(key, protectiveSettings);
    return guess === undefined ? [] : errorAt([key], `is not a setting. ${guess}`);
  });
}

function problemsInDefaults(defaults: JsonObject | undefined): Problem[] {
  const texts = z.optional(z.record(z.string(), z.string()));
  const shape = z.strictObject({
    apiVersion: text,
    kind: text,
    metadata: z.optional(z.object({ labels: texts, annotations: texts })),
    spec: z.optional(map),
    status: z.optional(map),
  });
  const inSpec = checkDefaultSpec(objectAt(defaults, 'spec') ?? {}).map((problem) => ({
    ...problem,
    path: ['spec', ...problem.path],
  }));
  return [...checkShape(shape, defaults ?? {}).problems, ...inSpec].map((problem) => ({
    ...problem,
    path: ['workflowDefaults', ...problem.path],
  }));
}

/** The settings in a ConfigMap's data, as they are written. */
export function settingsIn(data: JsonObject): JsonObject {
  const parse = (key: string, value: Json): Json => {
    try {
      return typeof value === 'string' ? (parseYaml(value)[0]?.value ?? null) : value;
    } catch (error) {
      const { reason, position, remedy } = BelayError.from(error);
      throw new BelayError('InvalidYaml', `${key}, line ${position?.line ?? 1}: ${reason}`, { remedy });
    }
  };
  const { config = '', ...keys } = data;
  const whole = parse('config', config);
  if (whole !== null && !isJsonObject(whole))
    throw new BelayError('InvalidManifest', 'config must be a map', { remedy: 'Fix the setting.' });
  const own = entriesOf(keys).map(([key, value]): [string, Json] => {
    // A name such as 123 is text here.
    if (key === 'instanceID' || key === 'namespace')
      return [key, typeof value === 'string' ? value.trim().replace(/^(["'])(.*)\1$/, '$2') : value];
    return [key, Object.hasOwn(fields, key) || refusedSettings.has(key) ? parse(key, value) : value];
  });
  return { ...whole, ...Object.fromEntries(own) };
}

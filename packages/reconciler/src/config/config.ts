import {
  BelayError,
  checkShape,
  entriesOf,
  formatPath,
  isJsonObject,
  objectAt,
  parseYaml,
  withoutNulls,
  type Json,
  type JsonObject,
} from '@belay/core';
import type { PodSettings } from '@belay/pods';
import * as z from 'zod/mini';

/** What Belay takes from Argo's controller ConfigMap. */
export interface Config extends PodSettings {
  readonly instanceID?: string | undefined;
  readonly namespace?: string | undefined;
  readonly workflowDefaults?: JsonObject | undefined;
}

export const defaultConfig: Config = { executor: {}, images: new Map() };

const text = z.optional(z.string());
const textList = z.optional(z.array(z.string()));
const map = z.custom<JsonObject>(isJsonObject, 'must be a map');
const executor = {
  image: text,
  imagePullPolicy: text,
  resources: z.optional(map),
  securityContext: z.optional(map),
  env: z.optional(z.array(map)),
};
const fields = {
  instanceID: text,
  namespace: text,
  workflowDefaults: z.optional(map),
  executor: z.optional(z.object(executor)),
  images: z.optional(z.record(z.string(), z.object({ entrypoint: textList, cmd: textList }))),
};

/** Argo takes each setting as a key of its own, or all of them under `config`. Pure. */
export function readConfig(data: JsonObject): { config: Config; warnings: string[] } {
  const settings = settingsIn(data);
  const { value, problems } = checkShape(z.object(fields), withoutNulls(settings));
  if (value === undefined) {
    const reason = problems.map(({ path, message }) => `${formatPath(path)} ${message}`).join('; ');
    throw new BelayError('InvalidManifest', reason, { remedy: 'Mend the setting.' });
  }
  const ignored = [
    ...Object.keys(settings).filter((key) => !Object.hasOwn(fields, key)),
    ...Object.keys(objectAt(settings, 'executor') ?? {}).flatMap((key) =>
      Object.hasOwn(executor, key) ? [] : `executor.${key}`,
    ),
  ];
  const warnings = ignored.map((name) => `the setting '${name}' is not supported by Belay, and is ignored`);
  const isArgoImage = /argoexec/.test(value.executor?.image ?? '');
  if (isArgoImage) warnings.push("the setting 'executor.image' names Argo's executor, and is ignored");
  const config = {
    ...value,
    executor: { ...value.executor, ...(isArgoImage && { image: undefined }) },
    images: new Map(Object.entries(value.images ?? {})),
  };
  return { config, warnings };
}

function settingsIn(data: JsonObject): JsonObject {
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
    throw new BelayError('InvalidManifest', 'config must be a map', { remedy: 'Mend the setting.' });
  const own = entriesOf(keys).map(([key, value]): [string, Json] => {
    // A name such as 123 is text here.
    if (key === 'instanceID' || key === 'namespace')
      return [key, typeof value === 'string' ? value.trim().replace(/^(["'])(.*)\1$/, '$2') : value];
    return [key, Object.hasOwn(fields, key) ? parse(key, value) : value];
  });
  return { ...whole, ...Object.fromEntries(own) };
}

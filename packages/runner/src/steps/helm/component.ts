import {
  entriesOf,
  errorAt,
  isJsonObject,
  parseDuration,
  problemsOf,
  type FieldPath,
  type Json,
  type JsonObject,
  type Problem,
} from '@belay/core';
import { isReleaseName, readHelmArgs, type UpgradeOptions, type UpgradeRequest } from '@belay/helm-recovery';
import * as z from 'zod/mini';

const text = z.string().check(z.minLength(1));

/** A tag can only give text, so the two words count in quotes too. */
const toggle = z.pipe(
  z.literal([true, false, 'true', 'false'], 'must be true or false'),
  z.transform((value) => String(value) === 'true'),
);

/** What a plan's component and a Helm step have in common. */
export const componentSchema = z.strictObject({
  name: text,
  namespace: z.optional(text),
  createNamespace: z.optional(toggle),
  chart: text,
  repo: z.optional(text),
  version: z.optional(text),
  valuesFiles: z.optional(z.array(text)),
  values: z.optional(z.custom<JsonObject>(isJsonObject, 'must be a map')),
  helmArgs: z.optional(z.array(z.string())),
  timeout: z.optional(text),
  wait: z.optional(toggle),
  crds: z.optional(z.enum(['create', 'apply'])),
});

export type Component = z.infer<typeof componentSchema>;

/** The fields that stand for a flag of Helm's. */
const flagFields = [
  ['repo', 'repo'],
  ['version', 'version'],
  ['timeout', 'timeout'],
  ['createNamespace', 'create-namespace'],
] as const;

/** What is wrong with a component that has the right shape, as far as can be told offline. */
export function checkComponent(
  component: Component,
  hasTags: (text: string) => boolean = () => false,
): Problem[] {
  const { name, namespace, timeout, helmArgs = [] } = component;
  const problems: Problem[] = [];
  if (!hasTags(name) && !isReleaseName(name)) {
    const rule = "Use at most 53 lower-case letters, digits, '-' and '.'.";
    problems.push(errorAt(['name'], `'${name}' is not a release name. ${rule}`));
  }
  if (namespace && !hasTags(namespace) && !/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(namespace)) {
    const rule = "Use at most 63 lower-case letters, digits and '-'.";
    problems.push(errorAt(['namespace'], `'${namespace}' is not a namespace's name. ${rule}`));
  }
  if (timeout && !hasTags(timeout)) problems.push(...problemsOf(['timeout'], () => parseDuration(timeout)));
  problems.push(...roundedIntegers(component.values, ['values']));
  if (helmArgs.some(hasTags)) return problems;
  const invalid = problemsOf(['helmArgs'], () => {
    const flags = readHelmArgs(helmArgs);
    if (component.crds === 'apply' && flags.isOn('skip-crds'))
      problems.push(errorAt(['helmArgs'], "--skip-crds contradicts 'crds: apply'. Keep one."));
    for (const [field, flag] of flagFields) {
      if (component[field] === undefined || flags.value(flag) === undefined) continue;
      problems.push(errorAt(['helmArgs'], `--${flag} is also set by the field '${field}'. Keep one.`));
    }
  });
  return [...problems, ...invalid];
}

/** Helm reads every number in a values file as a float. */
function roundedIntegers(value: Json | undefined, path: FieldPath): Problem[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => roundedIntegers(item, [...path, index]));
  if (isJsonObject(value))
    return entriesOf(value).flatMap(([key, item]) => roundedIntegers(item, [...path, key]));
  const isRounded = typeof value === 'bigint' && BigInt(Number(value)) !== value;
  return isRounded ? [errorAt(path, 'Helm would round an integer this large. Put it in quotes.')] : [];
}

export function requestOf(component: Component): UpgradeRequest {
  const { name, namespace, chart, valuesFiles, values, helmArgs = [] } = component;
  const flags = flagFields.flatMap(([field, flag]) =>
    component[field] === undefined ? [] : `--${flag}=${component[field]}`,
  );
  // Helm keeps the release's values when the given ones are empty, as `values: {}` or a file of comments is.
  const reuses = helmArgs.some((flag) => /^--(reuse|reset|reset-then-reuse)-values/.test(flag));
  if ((values !== undefined || valuesFiles?.length) && !reuses) flags.push('--reset-values');
  return {
    name,
    namespace,
    chart,
    valuesFiles,
    values: values ? [values] : [],
    helmArgs: [...flags, ...helmArgs],
  };
}

export function optionsOf({ crds, wait = true }: Component): UpgradeOptions {
  return { crds, awaitReady: wait, skipIfCurrent: true };
}

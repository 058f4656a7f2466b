// What each setting of a helmfile's release becomes in a plan.
import { entriesOf, numberAt, objectAt, textAt, type Json, type JsonObject } from '@belay/core';
import type { ComponentDraft } from '../draft.ts';

/** The settings that are one flag of Helm's. */
const flags = new Map(
  Object.entries({
    atomic: 'atomic',
    description: 'description',
    devel: 'devel',
    disableOpenAPIValidation: 'disable-openapi-validation',
    enableDNS: 'enable-dns',
    force: 'force',
    forceConflicts: 'force-conflicts',
    historyMax: 'history-max',
    insecureSkipTLSVerify: 'insecure-skip-tls-verify',
    keyring: 'keyring',
    plainHttp: 'plain-http',
    recreatePods: 'recreate-pods',
    reuseValues: 'reuse-values',
    rollbackOnFailure: 'rollback-on-failure',
    serverSide: 'server-side',
    skipCRDs: 'skip-crds',
    skipSchemaValidation: 'skip-schema-validation',
    takeOwnership: 'take-ownership',
    verify: 'verify',
    wait: 'wait',
    waitForJobs: 'wait-for-jobs',
  }),
);

/** Those that helmfile has resolved, or that the draft takes from its call of Helm. */
const carried =
  /^(name|namespace|chart(Path)?|directory|version|labels|needs|values|secrets|set|setString|env|kubeContext|createNamespace|timeout|args|postRenderer(Args)?|installed|condition|inherit|valuesPathPrefix|missingFileHandler(Config)?|\w+Template)$/;
/** Those that play no part in an upgrade: they are for helmfile's diff, delete, tests or progress. */
const irrelevant =
  /^(diffArgs|templateArgs|suppress\w+|disableValidation\w*|disableAutoDetected\w+|apiVersions|kubeVersion|cascade|delete\w+|unitTests|skipDeps|skipRefresh|waitRetries|cleanupOnFail|track\w+|skipKinds|kubedog\w+|helmStuckGrace)$/;

const postRenderer = 'Have a --post-renderer in helmArgs do that.';
const remedies = new Map(
  Object.entries({
    hooks: 'Run those commands around belay, or make them hooks of the chart.',
    jsonPatches: postRenderer,
    strategicMergePatches: postRenderer,
    transformers: postRenderer,
    forceNamespace: postRenderer,
    dependencies: "Add them to the chart's Chart.yaml, or make them components.",
    syncArgs: 'Put those flags in helmArgs.',
  }),
);

export function noEquivalent(feature: string): string {
  return `A plan has nothing like helmfile's '${feature}'. ${remedies.get(feature) ?? 'Check that the release can do without it.'}`;
}

/** `defaults` is the file's `helmDefaults`. */
export function settingsOf(
  release: JsonObject,
  defaults: JsonObject,
): Pick<ComponentDraft, 'settings' | 'todo'> {
  const all = { ...defaults, ...release };
  const isSet = (value: Json): boolean =>
    typeof value === 'object' ? Object.keys(value ?? {}).length > 0 : Boolean(value);
  const given = entriesOf(all).filter(
    ([field, value]) => isSet(value) || (field === 'historyMax' && value === 0),
  );
  const helmArgs = given.flatMap(([field, value]) =>
    flags.has(field)
      ? `--${flags.get(field)}${value === true ? '' : `=${textAt(value) ?? numberAt(value)}`}`
      : [],
  );
  const seconds = numberAt(all, 'timeout');
  // helmfile gives every release these three.
  const labels = entriesOf(objectAt(release, 'labels') ?? {}).filter(
    ([key]) => !['name', 'namespace', 'chart'].includes(key),
  );
  return {
    settings: {
      labels:
        labels.length > 0
          ? Object.fromEntries(labels.map(([key, value]) => [key, textAt(value) ?? '']))
          : undefined,
      createNamespace: all.createNamespace !== false || undefined,
      wait: all.wait === true || all.atomic === true ? undefined : false,
      timeout: seconds ? `${seconds}s` : undefined,
      helmArgs,
    },
    todo: given.flatMap(([field]) =>
      flags.has(field) || carried.test(field) || irrelevant.test(field) ? [] : noEquivalent(field),
    ),
  };
}

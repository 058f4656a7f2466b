// What each setting of a HelmRelease becomes in a plan.
import { entriesOf, numberAt, objectAt, textAt, type JsonObject } from '@belay/core';
import type { ComponentDraft } from '../draft.ts';

/** The settings of `upgrade` that are one flag of Helm's. */
const flags = new Map(
  Object.entries({
    disableHooks: '--no-hooks',
    disableOpenAPIValidation: '--disable-openapi-validation',
    disableSchemaValidation: '--skip-schema-validation',
    force: '--force',
    preserveValues: '--reuse-values',
  }),
);

const carried =
  /^(chart|chartRef|releaseName|targetNamespace|storageNamespace|dependsOn|timeout|maxHistory|values|valuesFrom|install|upgrade)$/;
/** These say how often a controller looks, and what it does beside an upgrade. */
const reconciling =
  /^(interval|suspend|persistentClient|driftDetection|rollback|uninstall|waitStrategy|postRenderStrategy)$/;

const remedies = new Map(
  Object.entries({
    postRenderers: 'Have a --post-renderer in helmArgs do that.',
    commonMetadata:
      "Set those labels and annotations through the chart's values, or a --post-renderer in helmArgs.",
    kubeConfig: 'It is for another cluster: move this component to a plan for that cluster.',
    serviceAccountName: 'Belay acts with your rights. To use that account, run it with --kube-as-user.',
    healthCheckExprs: 'Belay waits for the usual conditions. For others, run belay wait afterwards.',
    test: 'Run helm test afterwards.',
  }),
);

export function settingsOf(spec: JsonObject): Pick<ComponentDraft, 'settings' | 'todo'> {
  const [install = {}, upgrade = {}] = [objectAt(spec, 'install'), objectAt(spec, 'upgrade')];
  const history = numberAt(spec, 'maxHistory');
  const rollsBack =
    (numberAt(upgrade, 'remediation', 'retries') ?? 0) !== 0 ||
    objectAt(upgrade, 'remediation')?.remediateLastFailure === true;
  const appliesCrds = upgrade.crds === 'CreateReplace';
  const helmArgs = [
    ...[...flags].flatMap(([field, flag]) => (upgrade[field] === true ? flag : [])),
    ...(rollsBack ? ['--atomic'] : []),
    ...(!appliesCrds && (install.crds === 'Skip' || install.skipCRDs === true) ? ['--skip-crds'] : []),
    ...(history === undefined ? [] : [`--history-max=${history}`]),
  ];
  const others = entriesOf(spec).filter(([field, value]) => {
    const isEmpty = typeof value === 'object' && Object.keys(value ?? {}).length === 0;
    return (
      !carried.test(field) &&
      !reconciling.test(field) &&
      !isEmpty &&
      (field !== 'test' || objectAt(value)?.enable === true)
    );
  });
  return {
    settings: {
      createNamespace: install.createNamespace === true || undefined,
      wait: upgrade.disableWait === true ? false : undefined,
      timeout: textAt(upgrade, 'timeout') ?? textAt(spec, 'timeout'),
      crds: appliesCrds ? 'apply' : undefined,
      helmArgs,
    },
    todo: others.map(
      ([field]) =>
        `A plan has nothing like Flux's '${field}'. ${remedies.get(field) ?? 'Check that the release can do without it.'}`,
    ),
  };
}

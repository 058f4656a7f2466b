import { BelayError, describeProblem, hasUnknown, stringifyJson } from '@belay/core';
import {
  diffRelease,
  lacksNamespace,
  readOnlyWarning,
  type Difference,
  type PreparedUpgrade,
  type ReleaseDiff,
} from '@belay/helm-recovery';
import type { ObjectName } from '@belay/resource-step/dry-run';
import { prepareHelmStep, readSettings } from '@belay/runner/helm';
import { resultOfError, type StepOf } from '@belay/workflow';
import type { Prediction, PredictionContext } from './prediction.ts';

export async function predictHelmStep(step: StepOf<'helm'>, context: PredictionContext): Promise<Prediction> {
  const { home, cluster, log, signal } = context;
  const { planned } = cluster.client;
  const mayBeMissing = planned.mayHaveChanged || planned.writes > 0;
  const { settings, problems } = readSettings(step.settings);
  if (settings === undefined)
    return {
      result: { phase: 'Failed', message: problems.map((problem) => describeProblem(problem)).join('; ') },
    };
  // A diff only warns of a missing right, since its user need not be the one who upgrades.
  let isDenied = false;
  const onWarning = (warning: string): void => {
    if (warning.startsWith(readOnlyWarning)) isDenied = true;
    else context.onWarning(warning);
  };
  try {
    const reads = home.client === cluster.client ? log : home.client.beginStep();
    const source = { client: home.client, namespace: home.namespace, calls: { signal, onWarning } };
    const upgrade = await prepareHelmStep(settings, await cluster.helm(), {
      source,
      namespace: cluster.namespace,
    });
    const { namespace, name } = upgrade.release;
    const key = `${namespace}/${name}`;
    const diff = await diffRelease(upgrade, { skipIfCurrent: true, crds: settings.crds, signal, onWarning });
    const objects = diff.changes.map((change) => objectOf(change, namespace));
    // A chart may encode a placeholder, or branch on it. And Helm does not see what an earlier step would do.
    const hasUnknownValues =
      reads.isUncertain ||
      hasUnknown(
        stringifyJson([settings.values ?? null, settings.helmArgs ?? null, [...upgrade.values.texts]]),
      );
    const isStale = planned.releases.has(key) || objects.some((object) => planned.touches(object));
    const doubt = hasUnknownValues
      ? ', with values that are not known yet'
      : isStale
        ? ', but the diff lacks what earlier steps would do to its objects'
        : '';
    const { isMissing, unchecked } = await checkNamespace(upgrade, context);
    if (isMissing) {
      const message = `release ${key}: namespaces "${namespace}" not found. Create it first, or set createNamespace.`;
      return {
        result: { phase: 'Failed', reason: 'HelmFailed', message },
        isMissing: planned.mayHaveChanged,
      };
    }
    const note = `would ${diff.action} the release ${key}${doubt}`;
    if (isDenied && unchecked === undefined) {
      const message = `release ${key}: the user cannot write resources that it changes. Grant the rights.`;
      return { result: { phase: 'Failed', reason: 'HelmFailed', message }, differences: diff.changes, note };
    }
    if (diff.action !== 'skip' || doubt) {
      planned.releases.add(key);
      planned.mayHaveChanged = planned.hasWaited = true;
      for (const object of objects) planned.doubted.add(object);
    }
    return { result: resultOf(diff), differences: diff.changes, unchecked, isUncertain: doubt !== '', note };
  } catch (thrown) {
    const { code, reason } = BelayError.from(thrown);
    const isMissing =
      mayBeMissing && code !== 'InvalidChart' && /no matches for kind|not found|does not exist/.test(reason);
    planned.mayHaveChanged = true;
    return { result: resultOfError(thrown, 'Failed'), isMissing };
  }
}

/** Whether the real run would miss the release's namespace, or else why the server cannot check what goes in it. */
async function checkNamespace(
  { cluster: { client }, release: { namespace }, flags }: PreparedUpgrade,
  { cluster, signal }: PredictionContext,
): Promise<{ readonly isMissing?: boolean; readonly unchecked?: string }> {
  const calls = { signal };
  if (!flags.isOn('create-namespace') && (await lacksNamespace({ client: cluster.client, namespace, calls })))
    return { isMissing: true };
  return (await lacksNamespace({ client, namespace, calls }))
    ? { unchecked: `it needs the namespace ${namespace}, which is not there yet` }
    : {};
}

function objectOf({ object }: Difference, releaseNamespace: string): ObjectName {
  const [, kind = '', group = '', namespace = releaseNamespace, name = ''] =
    /^(\w+)\.?(\S*) (?:([^/]+)\/)?(.*)$/.exec(object) ?? [];
  return { group, kind, namespace, name };
}

function resultOf({ changes }: ReleaseDiff): Prediction['result'] {
  const refused = changes.find(({ refusal }) => refusal);
  if (refused)
    return { phase: 'Failed', reason: 'HelmFailed', message: `${refused.object}: ${refused.refusal}` };
  return { phase: 'Succeeded', outputs: { status: 'deployed' } };
}

import { BelayError, describeProblem, hasUnknown, stringifyJson } from '@belay/core';
import { diffRelease, type ReleaseDiff } from '@belay/helm-recovery';
import { prepareHelmStep, readSettings } from '@belay/runner/helm';
import { resultOfError, type StepOf } from '@belay/workflow';
import type { Prediction, PredictionContext } from './prediction.ts';

export async function predictHelmStep(step: StepOf<'helm'>, context: PredictionContext): Promise<Prediction> {
  const { home, cluster, log, signal, onWarning } = context;
  const { client } = cluster;
  const mayBeMissing = client.mayHaveChanged || client.hasWritten;
  const { settings, problems } = readSettings(step.settings);
  if (settings === undefined)
    return {
      result: { phase: 'Failed', message: problems.map((problem) => describeProblem(problem)).join('; ') },
    };
  try {
    const source = { client: home.client, namespace: home.namespace, calls: { signal, onWarning } };
    const upgrade = await prepareHelmStep(settings, await cluster.helm(), {
      source,
      namespace: cluster.namespace,
    });
    const diff = await diffRelease(upgrade, { skipIfCurrent: true, crds: settings.crds, signal, onWarning });
    const key = `${upgrade.release.namespace}/${upgrade.release.name}`;
    // A chart may encode a placeholder, or branch on it. And Helm does not see what an earlier step would do to the release.
    const isUncertain =
      log.isUncertain ||
      hasUnknown(stringifyJson([settings.values ?? null, settings.helmArgs ?? null])) ||
      cluster.releases.has(key);
    if (diff.action !== 'skip') {
      cluster.releases.add(key);
      client.mayHaveChanged = client.hasWaited = true;
    }
    return {
      result: resultOf(diff),
      differences: diff.changes,
      isUncertain,
      note: `would ${diff.action} the release ${key}`,
    };
  } catch (thrown) {
    const { code, reason } = BelayError.from(thrown);
    const isMissing =
      mayBeMissing && code !== 'InvalidChart' && /no matches for kind|not found|does not exist/.test(reason);
    client.mayHaveChanged = true;
    return { result: resultOfError(thrown, 'Failed'), isMissing };
  }
}

function resultOf({ changes }: ReleaseDiff): Prediction['result'] {
  const refused = changes.find(({ refusal }) => refusal);
  if (refused)
    return { phase: 'Failed', reason: 'HelmFailed', message: `${refused.object}: ${refused.refusal}` };
  return { phase: 'Succeeded', outputs: { status: 'deployed' } };
}

import { annotationOf } from '@belay/core';
import { isCustom } from '@belay/helm-recovery';
import { dryRunResourceStep } from '@belay/resource-step/dry-run';
import { resultOfError, type StepOf } from '@belay/workflow';
import type { Prediction, PredictionContext } from './prediction.ts';

export async function predictResourceStep(
  step: StepOf<'resource'>,
  context: PredictionContext,
): Promise<Prediction> {
  const { workflow, start, cluster, log, signal, onWarning } = context;
  const { client, namespace } = cluster;
  if (step.manifestFrom) {
    client.planned.mayHaveChanged = true;
    return {
      result: { phase: 'Succeeded' },
      isUncertain: true,
      note: 'its manifest is an artifact, which a dry run does not fetch',
    };
  }
  const { name = '', uid = '' } = workflow.metadata;
  const options = {
    client,
    namespace,
    signal,
    onWarning,
    onProgress: () => {},
    mark: start.idempotencyKey,
    owner: { name, uid, stored: false },
  };
  const { error, outputs, secrets, assumed, isMissing } = await dryRunResourceStep(step, options, log);
  secrets.forEach(context.onSecret);
  const prediction = {
    result: { ...(error ? resultOfError(error, 'Failed') : { phase: 'Succeeded' as const }), outputs },
    writes: log.writes,
    note: assumed ?? (log.isUncertain ? 'it uses an object that may differ in the real run' : undefined),
    isUncertain: log.isUncertain,
    isMissing: isMissing && (client.planned.mayHaveChanged || log.missedInNew),
  };
  // An operator may make any object for a custom resource.
  client.planned.mayHaveChanged ||= log.writes.some(
    ({ target, after }) => after && isCustom(target.resource),
  );
  for (const { before = {} } of log.writes) {
    const release = ['namespace', 'name'].map((key) => annotationOf(before, `meta.helm.sh/release-${key}`));
    if (release.every(Boolean)) client.planned.releases.add(release.join('/'));
  }
  return prediction;
}

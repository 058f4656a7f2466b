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
    client.mayHaveChanged = true;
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
    note: assumed,
    isUncertain: log.isUncertain,
    isMissing: isMissing && (client.mayHaveChanged || log.missedInNew),
  };
  // An operator may make any object for a custom resource.
  client.mayHaveChanged ||= log.writes.some(({ target, after }) => after && isCustom(target.resource));
  return prediction;
}

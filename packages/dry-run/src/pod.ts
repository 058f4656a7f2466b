import { metadataOf, textAt } from '@belay/core';
import { ApiError, isQuotaExceeded } from '@belay/kube';
import { draftPod } from '@belay/pods';
import { resultOfError, type StepOf } from '@belay/workflow';
import type { Prediction, PredictionContext } from './prediction.ts';

/** The server is asked whether it would admit the pod, without the containers that Belay adds to it. */
export async function predictPod(
  step: StepOf<'container'>,
  { workflow, start, home, signal }: PredictionContext,
): Promise<Prediction> {
  const { client, namespace } = home;
  const pod = draftPod(
    { workflow, stored: false, settings: () => ({ executor: {}, images: new Map() }) },
    start,
    step,
  );
  const resource = await client.discovery.resolveKind('v1', 'Pod', { signal });
  const target = { resource, namespace, name: metadataOf(pod).name ?? '' };
  let note = `would run a pod of ${step.containers.map(({ spec }) => textAt(spec, 'image') ?? 'a patched image').join(', ')}`;
  try {
    await client.create(target, pod, { signal, query: { dryRun: 'All' } });
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (!isQuotaExceeded(error)) return { result: resultOfError(error), note };
    note += ', once its quota has room';
  }
  return {
    result: { phase: 'Succeeded', artifacts: start.pod.uploads.map(({ record }) => record.name) },
    note,
  };
}

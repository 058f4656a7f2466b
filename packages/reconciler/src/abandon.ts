import { objectAt, overlay, type JsonObject } from '@belay/core';
import { hasStatus, type KubeClient, type Target } from '@belay/kube';
import {
  completedLabel,
  compressNodes,
  isFinished,
  phaseLabel,
  readStoredStatus,
  timestamp,
  type WorkflowStatus,
} from '@belay/workflow';
import { cleanUpLabel, labelFor } from './clean-up-rules.ts';
import { isTooLarge } from './stored.ts';

export interface Abandonment {
  readonly object: JsonObject;
  readonly phase: 'Failed' | 'Error';
  readonly message: string;
}

/**
 * Ends a workflow that the engine cannot. The clean-up that it asks for stops any pods. Resolves to the end
 * that it stored, or to nothing when the object has changed or gone.
 */
export async function abandon(
  client: KubeClient,
  target: Target,
  { object, phase, message }: Abandonment,
  signal: AbortSignal,
): Promise<WorkflowStatus | undefined> {
  const { status: stored } = await readStoredStatus(object);
  const now = timestamp(Date.now());
  const ended = Object.values(stored?.nodes ?? {}).map(
    (node) => [node.id, isFinished(node) ? node : { ...node, phase, finishedAt: now }] as const,
  );
  const outcome = {
    phase,
    message,
    startedAt: stored?.startedAt ?? now,
    finishedAt: now,
    synchronization: undefined,
    conditions: [{ type: 'Completed', status: 'True' }],
  };
  const labels = { [phaseLabel]: phase, [completedLabel]: 'true', [cleanUpLabel]: labelFor(Date.now()) };
  const metadata = overlay(objectAt(object, 'metadata') ?? {}, { labels });
  const write = async (status: JsonObject): Promise<unknown> =>
    client.replace(target, await compressNodes({ ...object, metadata, status }), {
      signal,
      metadataOnly: true,
    });
  try {
    await write({ ...stored, ...outcome, nodes: Object.fromEntries(ended) }).catch((error: unknown) => {
      if (!isTooLarge(error) && !hasStatus(error, 400, 422)) throw error;
      return write(outcome);
    });
    return outcome;
  } catch (error) {
    if (!hasStatus(error, 404, 409)) throw error;
    return undefined;
  }
}

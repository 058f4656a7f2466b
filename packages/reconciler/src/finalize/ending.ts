import { isArchivable } from '@belay/archive';
import { metadataOf, objectAt, overlay, type JsonObject, type KubeObject } from '@belay/core';
import { archivingLabel, completedLabel, phaseLabel, type WorkflowStatus } from '@belay/workflow';
import type { Config } from '../config/config.ts';
import type { WorkflowReporter } from '../reporting/workflow-reporter.ts';
import type { WorkflowClient, WriteResult } from '../workflow-client.ts';
import { cleanUpLabel, cleanUpLabelFor, retentionOf } from './retention.ts';
import { firstDueAt } from './stages.ts';

/** `object` is the Workflow to write, and has `status` in it already. */
type Ending = {
  readonly object: JsonObject;
  readonly status: WorkflowStatus;
  readonly by: 'engine' | 'force';
};

/** Where one workflow's status goes: into its object, and then into reports. */
export interface StatusSinks {
  readonly client: WorkflowClient;
  readonly reporter: WorkflowReporter;
  /** It says whether the archive follows. */
  readonly config: () => Config;
}

/** Every ending goes through here. One write stores it and schedules the stages that follow; then it is reported. */
export async function recordEnding(
  ending: Ending,
  { client, reporter, config }: StatusSinks,
): Promise<WriteResult> {
  const { object, status } = ending;
  const dueAt = firstDueAt({ retention: retentionOf(object), status, wasForced: ending.by === 'force' });
  const outcome = { [phaseLabel]: status.phase ?? '', [completedLabel]: 'true' };
  // Argo's clients take a finished Workflow without this mark for one that they may delete.
  const isPending = isArchivable(config().persistence, { ...metadataOf(object).labels, ...outcome });
  const labels = {
    ...outcome,
    [archivingLabel]: isPending ? 'Pending' : null,
    [cleanUpLabel]: cleanUpLabelFor(dueAt),
  };
  const { isStored, object: latest } = await client.replace(overlay(object, { metadata: { labels } }));
  // A write whose reply was lost is sent again, and then conflicts with itself.
  if (latest === undefined || !(isStored || hasEnding(latest, ending)))
    return { isStored: false, object: latest };
  if (ending.by === 'engine') reporter.progressed(status);
  reporter.finished(status);
  return { isStored: true, object: latest };
}

function hasEnding(latest: KubeObject, { object, status }: Ending): boolean {
  const { uid, labels } = latest.metadata;
  const { phase, finishedAt } = objectAt(latest, 'status') ?? {};
  const isCompleted = uid === metadataOf(object).uid && labels?.[completedLabel] === 'true';
  return isCompleted && phase === status.phase && finishedAt === status.finishedAt;
}

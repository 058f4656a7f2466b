import { labelOf, metadataOf, objectAt, textAt, type JsonObject } from '@belay/core';
import { argo, argoVersion, completedLabel, phaseLabel } from '../names.ts';
import { timestamp } from '../status/timestamp.ts';
import type { CronSpec } from './spec.ts';

export const cronLabel = `${argo}/cron-workflow`;

/**
 * Set on a run that its CronWorkflow's status does not record yet. While it is `held` the run does not start, and while
 * it is `uncounted` no `ttlStrategy` deletes it. So no run is lost or counted twice.
 */
export const cronStageLabel = 'belay/cron-run';

const inheritedLabels = ['controller-instanceid', 'creator', 'creator-email', 'creator-preferred-username'];

/** A Workflow with a CronWorkflow's label. */
export interface CronRun {
  readonly name: string;
  readonly uid: string;
  readonly version: string | undefined;
  readonly owners: readonly string[];
  readonly labels: Readonly<Record<string, string>>;
  readonly stage: string | undefined;
  readonly outcome: 'succeeded' | 'failed' | undefined;
  /** When it ended or, where only its metadata was read, when it was made. */
  readonly lastActiveAt: number;
}

export function readCronRun(workflow: JsonObject): CronRun {
  const {
    name = '',
    uid = '',
    resourceVersion,
    ownerReferences = [],
    labels = {},
    creationTimestamp,
  } = metadataOf(workflow);
  const outcome = labels[phaseLabel] === 'Succeeded' ? 'succeeded' : 'failed';
  return {
    name,
    uid,
    version: resourceVersion,
    owners: ownerReferences.flatMap((owner) => owner.uid ?? []),
    labels,
    stage: labels[cronStageLabel],
    outcome: labels[completedLabel] === 'true' ? outcome : undefined,
    lastActiveAt: Date.parse(textAt(workflow, 'status', 'finishedAt') ?? creationTimestamp ?? '') || 0,
  };
}

/** The time that a run is named for. Undefined for one that was submitted by hand. */
export function timeOf(run: CronRun, cronName: string): number | undefined {
  const suffix = run.name.startsWith(cronName) ? run.name.slice(cronName.length) : '';
  return /^-\d{10}$/.test(suffix) ? Number(suffix.slice(1)) * 1000 : undefined;
}

/** The Workflow for one scheduled time. */
export function workflowFor(cron: JsonObject, { workflowMetadata = {} }: CronSpec, time: number): JsonObject {
  const { name, namespace, uid } = metadataOf(cron);
  const inherited = inheritedLabels.map(
    (key) => [`${argo}/${key}`, labelOf(cron, `${argo}/${key}`)] as const,
  );
  return {
    apiVersion: argoVersion,
    kind: 'Workflow',
    metadata: {
      name: `${name}-${time / 1000}`,
      namespace,
      labels: {
        ...Object.fromEntries(inherited),
        ...workflowMetadata.labels,
        [cronLabel]: name,
        [cronStageLabel]: 'held',
      },
      annotations: { [`${argo}/scheduled-time`]: timestamp(time), ...workflowMetadata.annotations },
      finalizers: workflowMetadata.finalizers,
      ownerReferences: [
        {
          apiVersion: argoVersion,
          kind: 'CronWorkflow',
          name,
          uid,
          controller: true,
          blockOwnerDeletion: true,
        },
      ],
    },
    // As it was written: a null in a Helm step's values means something.
    spec: objectAt(cron, 'spec', 'workflowSpec'),
  };
}

/** The finished runs beyond the history limits. As in Argo, a negative limit means the default. */
export function surplusRuns(spec: CronSpec, runs: readonly CronRun[]): CronRun[] {
  const beyond = (outcome: CronRun['outcome'], limit: number | undefined, fallback: number): CronRun[] =>
    runs
      .filter((run) => run.outcome === outcome)
      .sort((a, b) => b.lastActiveAt - a.lastActiveAt || (a.name < b.name ? 1 : -1))
      .slice(limit !== undefined && limit >= 0 ? limit : fallback);
  return [
    ...beyond('succeeded', spec.successfulJobsHistoryLimit, 3),
    ...beyond('failed', spec.failedJobsHistoryLimit, 1),
  ];
}

import {
  BelayError,
  describeProblem,
  errorAt,
  metadataOf,
  objectAt,
  sameJson,
  statusOf,
  valueAt,
  type JsonObject,
  type Problem,
} from '@belay/core';
import { maxCronNameLength } from '../names.ts';
import { shouldRun, shouldStop } from './conditions.ts';
import {
  cursorAnnotation,
  describeCursor,
  describeSchedules,
  dueTimesOf,
  lastUsedAnnotation,
  type Clock,
} from './due.ts';
import { cronStatusOf, historyOf, storedCondition, type RunHistory } from './history.ts';
import { surplusRuns, workflowFor, type CronRun } from './runs.ts';
import { readCronSpec, type CronSpec } from './spec.ts';

export interface CronSnapshot extends Clock {
  readonly cron: JsonObject;
  /** The Workflows that have the CronWorkflow's name in their label, whoever owns them. */
  readonly runs: readonly CronRun[];
  /** Why the run that the last plan asked for could not be made. */
  readonly refusal?: string | undefined;
}

/** A new value for a run's stage label, or null to remove it. */
export interface Restaging {
  readonly run: CronRun;
  readonly stage: 'uncounted' | null;
}

/** What to do now, in the order of the fields. No step may be taken unless those before it succeeded. */
export interface CronPlan {
  /** A merge patch for the CronWorkflow. Undefined when it is up to date. */
  readonly patch: JsonObject | undefined;
  readonly restage: readonly Restaging[];
  /** After this, plan again. */
  readonly submit: { readonly terminate: readonly CronRun[]; readonly workflow: JsonObject } | undefined;
  readonly surplus: readonly CronRun[];
  /** Infinity when only a change can bring more to do. */
  readonly wakeAt: number;
}

interface Decision extends Pick<CronPlan, 'submit' | 'wakeAt'> {
  readonly isStopped: boolean;
  readonly cursor: string | undefined;
  /** Why an expression could not be evaluated. */
  readonly fault?: Problem | undefined;
}

const stoppedLabel = 'cronworkflows.argoproj.io/completed';

export function planCron(snapshot: CronSnapshot): CronPlan {
  const { cron, now } = snapshot;
  const runs = snapshot.runs.filter(({ owners }) => owners.includes(metadataOf(cron).uid ?? ''));
  const history = historyOf(cron, runs, now);
  const { spec, problems } = readSpecOf(cron);
  const { isStopped, cursor, fault, submit, wakeAt } = decide(snapshot, spec, history);
  const hasNewRun = runs.some(({ stage }) => stage === 'held');
  const status = cronStatusOf(cron, history, isStopped, {
    SpecError: describe(problems, 'error'),
    SpecWarning: describe(problems, 'warning'),
    SubmissionError:
      snapshot.refusal ??
      describe(fault ? [fault] : [], 'error') ??
      (hasNewRun ? undefined : storedCondition(cron, 'SubmissionError')),
  });
  const annotations = {
    [cursorAnnotation]: cursor,
    ...(spec && hasNewRun && { [lastUsedAnnotation]: describeSchedules(spec) }),
  };
  return {
    patch: patchFor(cron, {
      status,
      annotations,
      labels: { [stoppedLabel]: isStopped ? 'true' : undefined },
    }),
    restage: snapshot.runs.flatMap((run): Restaging[] => {
      const stage = run.outcome === undefined && runs.includes(run) ? 'uncounted' : null;
      return run.stage === undefined || run.stage === stage ? [] : [{ run, stage }];
    }),
    submit,
    surplus: spec ? surplusRuns(spec, runs) : [],
    wakeAt,
  };
}

export function readSpecOf(cron: JsonObject): ReturnType<typeof readCronSpec> {
  const { spec, problems } = readCronSpec(valueAt(cron, 'spec') ?? {}, false);
  const placed = problems.map((problem) => ({ ...problem, path: ['spec', ...problem.path] }));
  if ((metadataOf(cron).name ?? '').length <= maxCronNameLength) return { spec, problems: placed };
  const tooLong = errorAt(['metadata', 'name'], `must not be longer than ${maxCronNameLength} characters`);
  return { spec: undefined, problems: [tooLong, ...placed] };
}

function decide(snapshot: CronSnapshot, spec: CronSpec | undefined, history: RunHistory): Decision {
  const { cron, now } = snapshot;
  const wasStopped = statusOf(cron).phase === 'Stopped';
  const idle = { isStopped: wasStopped, cursor: undefined, submit: undefined, wakeAt: Infinity };
  if (spec === undefined || wasStopped || metadataOf(cron).deletionTimestamp) return idle;
  const inputs = { cron, history, now };
  const { stopStrategy: { expression } = {}, when, concurrencyPolicy } = spec;
  const stop = expression
    ? evaluateAt(['stopStrategy', 'expression'], () => shouldStop(expression, inputs))
    : false;
  if (stop === true || spec.suspend) return { ...idle, isStopped: stop === true };

  const { due, next, cursor } = dueTimesOf(cron, spec, history.lastScheduled, snapshot);
  const waiting = { ...idle, cursor: describeCursor(spec, cursor), wakeAt: next };
  if (due === undefined) return waiting;
  const skipping = { ...waiting, cursor: describeCursor(spec, Math.max(cursor, due)) };
  if (stop !== false) return { ...skipping, fault: stop };
  const wanted = when ? evaluateAt(['when'], () => shouldRun(when, inputs)) : true;
  if (wanted !== true) return { ...skipping, fault: wanted || undefined };
  if (concurrencyPolicy === 'Forbid' && history.active.length > 0) return skipping;
  const terminate = concurrencyPolicy === 'Replace' ? history.active : [];
  return { ...waiting, submit: { terminate, workflow: workflowFor(cron, spec, due) } };
}

function evaluateAt(path: readonly string[], evaluate: () => boolean): boolean | Problem {
  try {
    return evaluate();
  } catch (thrown) {
    return errorAt(['spec', ...path], BelayError.from(thrown).message);
  }
}

function describe(problems: readonly Problem[], wanted: Problem['severity']): string | undefined {
  const lines = problems
    .filter(({ severity }) => severity === wanted)
    .map((problem) => describeProblem(problem));
  return lines.join('; ') || undefined;
}

/** The patch names the version that it was planned on, so that no run is counted twice. */
function patchFor(
  cron: JsonObject,
  wanted: Record<'status' | 'labels' | 'annotations', JsonObject>,
): JsonObject | undefined {
  const metadata = objectAt(cron, 'metadata');
  const status = changes(objectAt(cron, 'status'), wanted.status);
  const labels = changes(objectAt(metadata, 'labels'), wanted.labels);
  const annotations = changes(objectAt(metadata, 'annotations'), wanted.annotations);
  if (!status && !labels && !annotations) return undefined;
  return { metadata: { resourceVersion: metadata?.resourceVersion, labels, annotations }, status };
}

function changes(stored: JsonObject | undefined, wanted: JsonObject): JsonObject | undefined {
  const changed = Object.entries(wanted).filter(
    ([key, value]) => !sameJson(stored?.[key] ?? undefined, value),
  );
  return changed.length > 0
    ? Object.fromEntries(changed.map(([key, value]) => [key, value ?? null]))
    : undefined;
}

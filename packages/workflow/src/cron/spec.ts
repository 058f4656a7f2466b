import { errorAt, isError, problemsOf, warningAt, withoutNulls, type Json, type Problem } from '@belay/core';
import { evaluateWhen, expressionsIn, inspectExpression } from '@belay/expressions';
import * as z from 'zod/mini';
import { text, textMap, texts } from '../spec/fields.ts';
import { shapeOf } from '../spec/shape.ts';
import { parseSchedule } from './schedule.ts';
import { checkZone } from './zone.ts';

const anything = z.optional(z.unknown());
const maxSchedules = 100;

/** Argo's type allows these in `workflowMetadata`, and its controller does not read them. */
const unusedMetadata = {
  name: anything,
  generateName: anything,
  namespace: anything,
  ownerReferences: anything,
  creationTimestamp: anything,
};

/** A CronWorkflow's `spec`, of Argo 3 or 4. Its `workflowSpec` is for the Workflow's schema to judge. */
export const cronSchema = z.strictObject({
  workflowSpec: z.record(z.string(), z.unknown()),
  workflowMetadata: z.optional(
    z.strictObject({ labels: textMap, annotations: textMap, finalizers: texts, ...unusedMetadata }),
  ),
  schedule: text,
  schedules: texts,
  timezone: text,
  suspend: z.optional(z.boolean()),
  concurrencyPolicy: z.optional(
    z.enum(['Allow', 'Forbid', 'Replace', ''], 'must be Allow, Forbid or Replace'),
  ),
  startingDeadlineSeconds: z.optional(z.int().check(z.minimum(0))),
  successfulJobsHistoryLimit: z.optional(z.int()),
  failedJobsHistoryLimit: z.optional(z.int()),
  when: text,
  stopStrategy: z.optional(z.strictObject({ expression: text })),
});

export type CronSpec = z.infer<typeof cronSchema>;

export interface ReadSpec {
  /** Undefined when any problem is an error. */
  readonly spec: CronSpec | undefined;
  readonly problems: Problem[];
}

/** Every problem of a `spec` outside its `workflowSpec`, those of shape included. Paths start inside `spec`. */
export function checkCronSpec(spec: Json, { strict = true } = {}): Problem[] {
  return readCronSpec(spec, strict).problems;
}

/** Unless `strict`, a field that Argo does not know either is only a warning. */
export function readCronSpec(written: Json, strict: boolean): ReadSpec {
  const { value: spec, problems } = shapeOf(cronSchema, withoutNulls(written), strict);
  if (spec !== undefined) problems.push(...checkTimes(spec), ...checkRest(spec));
  return { spec: problems.some(isError) ? undefined : spec, problems };
}

export function schedulesOf({ schedule, schedules = [] }: CronSpec): string[] {
  return schedule ? [schedule] : schedules;
}

function checkTimes({ schedule, schedules = [], timezone }: CronSpec): Problem[] {
  if (schedule && schedules.length > 0)
    return [errorAt(['schedule'], 'cannot be used with schedules. Move it into that list.')];
  if (!schedule && schedules.length === 0) return [errorAt(['schedules'], 'needs at least one schedule')];
  if (schedules.length > maxSchedules)
    return [errorAt(['schedules'], `has more than the limit of ${maxSchedules}. Split the CronWorkflow.`)];
  const ofZone = timezone ? problemsOf(['timezone'], () => checkZone(timezone)) : [];
  const zone = ofZone.length > 0 ? undefined : timezone;
  const ofSchedules = schedule
    ? problemsOf(['schedule'], () => parseSchedule(schedule, zone))
    : schedules.flatMap((each, index) => problemsOf(['schedules', index], () => parseSchedule(each, zone)));
  return [...ofZone, ...ofSchedules];
}

function checkRest({ when, stopStrategy, workflowMetadata = {} }: CronSpec): Problem[] {
  const stop = stopStrategy?.expression;
  return [
    ...(when ? problemsOf(['when'], () => checkWhen(when)) : []),
    ...(stop ? problemsOf(['stopStrategy', 'expression'], () => inspectExpression(stop)) : []),
    ...Object.keys(workflowMetadata)
      .filter((key) => key in unusedMetadata)
      .map((key) => warningAt(['workflowMetadata', key], 'has no effect, as in Argo. Remove it.')),
  ];
}

function checkWhen(when: string): void {
  for (const { source } of expressionsIn(when)) inspectExpression(source);
  if (!when.includes('{{')) evaluateWhen(when);
}

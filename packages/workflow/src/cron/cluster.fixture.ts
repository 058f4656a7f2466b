import { isJsonObject, type Json, type JsonObject } from '@belay/core';
import { planCron } from './plan.ts';
import { readCronRun } from './runs.ts';

export const argo = 'workflows.argoproj.io';
/** A time of day, in UTC. */
export const at = (time: string) => Date.parse(`2030-01-01 ${time}Z`);
export const nameAt = (time: string) => `job-${at(time) / 1000}`;

function merged(base: Json | undefined, patch: JsonObject): JsonObject {
  const result = { ...(isJsonObject(base) ? base : {}) };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = isJsonObject(value) ? merged(result[key], value) : value;
  }
  return result;
}

/** An hourly CronWorkflow, made at 00:30, and its runs. Every look is a new leader's: only the objects last. */
export function siteWith(spec: JsonObject = {}, metadata: JsonObject = {}) {
  const creationTimestamp = new Date(at('00:30')).toISOString();
  let cron: JsonObject = {
    metadata: { name: 'job', namespace: 'apps', uid: 'cron', generation: 1, creationTimestamp, ...metadata },
    spec: { schedules: ['@hourly'], workflowSpec: { entrypoint: 'main' }, ...spec },
  };
  const runs = new Map<string, JsonObject>();
  const change = (name: string, patch: JsonObject) => void runs.set(name, merged(runs.get(name), patch));
  const edit = (patch: JsonObject) =>
    void (cron = merged(merged(cron, patch), { metadata: { generation: 2 } }));
  const plan = (time: string, refusal?: string) =>
    planCron({ cron, runs: [...runs.values()].map(readCronRun), now: at(time), localZone: 'UTC', refusal });

  /** Carries out one plan. Returns the name of the run that it made. */
  const step = (time: string, refusal?: string) => {
    const { patch, restage, submit, surplus } = plan(time, refusal);
    if (patch) edit(patch);
    for (const { run, stage } of restage)
      change(run.name, { metadata: { labels: { 'belay/cron-run': stage } } });
    for (const { name } of surplus) runs.delete(name);
    if (submit === undefined || refusal) return undefined;
    for (const { name } of submit.terminate) change(name, { spec: { shutdown: 'Terminate' } });
    const { name } = readCronRun(submit.workflow);
    change(name, merged(submit.workflow, { metadata: { uid: name } }));
    return name;
  };
  return {
    runs,
    change,
    edit,
    plan,
    step,
    cron: () => Object(cron),
    /** Whether a run was made. */
    look: (time: string) => step(time) !== undefined && step(time) === undefined,
    finish(name: string, phase = 'Succeeded', time = '00:00') {
      const labels = { [`${argo}/completed`]: 'true', [`${argo}/phase`]: phase };
      change(name, { metadata: { labels }, status: { finishedAt: new Date(at(time)).toISOString() } });
    },
  };
}

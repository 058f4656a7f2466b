import * as z from 'zod/mini';
import { queryString } from '../route.ts';
import { fetchJson, path, RequestError } from '../api/http.ts';
import * as schemas from '../api/schemas.ts';

const text = z.optional(z.string());
const cronWorkflow = z.object({
  namespace: z.string(),
  name: z.string(),
  uid: z.string(),
  generation: z.optional(z.number()),
  state: z.enum(['Active', 'Suspended', 'Stopped', 'Invalid']),
  schedules: z.array(z.string()),
  zone: z.string(),
  isZoneAssumed: z.boolean(),
  nextRuns: z.array(z.string()),
  suspend: z.boolean(),
  concurrencyPolicy: z.string(),
  when: text,
  stopExpression: text,
  lastScheduled: text,
  active: z.number(),
  succeeded: z.number(),
  failed: z.number(),
  problems: z.array(z.string()),
});
const list = z.object({ cronWorkflows: z.array(cronWorkflow), warnings: z.array(z.string()) });
export type CronWorkflow = z.output<typeof cronWorkflow>;

const owned = z.object({
  metadata: z.object({ ownerReferences: z.catch(z.array(z.object({ uid: z.string() })), []) }),
});
const runList = z.object({ metadata: z.object({ continue: text }), items: z.array(z.unknown()) });
const runFields = [
  ...['name', 'namespace', 'uid', 'creationTimestamp', 'ownerReferences'].map((field) => `metadata.${field}`),
  ...['phase', 'message', 'startedAt', 'finishedAt'].map((field) => `status.${field}`),
  'spec.suspend',
  'spec.shutdown',
];
const mostRuns = 20;

export function listCronWorkflows(
  namespace: string,
  nameContains: string,
  signal: AbortSignal,
): Promise<z.output<typeof list>> {
  return fetchJson(path`belay/v1/cron-workflows/${namespace}` + queryString({ nameContains }), list, {
    signal,
  });
}

/** With a `uid`, rejects if the name is now another CronWorkflow's. */
export async function getCronWorkflow(
  { namespace, name, uid }: { namespace: string; name: string; uid: string | undefined },
  signal: AbortSignal,
): Promise<CronWorkflow> {
  const found = await fetchJson(path`belay/v1/cron-workflows/${namespace}/${name}`, cronWorkflow, { signal });
  if (uid === undefined || uid === found.uid) return found;
  throw new RequestError(404, 'This CronWorkflow has been deleted. Another of its name is in the list.');
}

/** The latest runs, in the cluster or in the archive, without those of an earlier CronWorkflow of this name. */
export async function listRuns(
  { namespace, name, uid }: CronWorkflow,
  signal: AbortSignal,
): Promise<{ runs: schemas.Workflow[]; hasOlder: boolean }> {
  const search = queryString({
    'listOptions.labelSelector': runSelector(name),
    'listOptions.limit': String(mostRuns),
    fields: runFields.map((field) => `items.${field}`).join(','),
  });
  const { items, metadata } = await fetchJson(path`api/v1/workflows/${namespace}` + search, runList, {
    signal,
  });
  const own = items.filter((item) =>
    owned.parse(item).metadata.ownerReferences.some((owner) => owner.uid === uid),
  );
  return { runs: own.map((item) => schemas.workflow.parse(item)), hasOlder: Boolean(metadata.continue) };
}

export function runSelector(name: string): string {
  return `workflows.argoproj.io/cron-workflow=${name}`;
}

export function setSuspended({ namespace, name, uid }: CronWorkflow, isSuspended: boolean): Promise<unknown> {
  const url = path`api/v1/cron-workflows/${namespace}/${name}/${isSuspended ? 'suspend' : 'resume'}`;
  return fetchJson(url, z.unknown(), { method: 'PUT', body: { uid } });
}

export function runNow({ namespace, name, uid, generation }: CronWorkflow): Promise<schemas.Workflow> {
  const body = { resourceKind: 'CronWorkflow', resourceName: name, uid, generation };
  return fetchJson(path`api/v1/workflows/${namespace}/submit`, schemas.workflow, { method: 'POST', body });
}

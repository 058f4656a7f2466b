import { queryString } from '../route.ts';
import { fetchJson, RequestError, streamResults, path, watch } from '../api/http.ts';
import { sleep, poll } from '../api/live.ts';
import * as schemas from '../api/schemas.ts';

export interface WorkflowName {
  readonly namespace: string;
  readonly name: string;
}

export const mostLogLines = 5000;

const pathOf = ({ namespace, name }: WorkflowName): string => path`api/v1/workflows/${namespace}/${name}`;

export async function* watchWorkflow(
  workflow: WorkflowName,
  signal: AbortSignal,
): AsyncGenerator<schemas.Workflow> {
  const search = queryString({
    'listOptions.fieldSelector': `metadata.name=${workflow.name}`,
    endOnOutage: 'true',
  });
  const url = path`api/v1/workflow-events/${workflow.namespace}` + search;
  try {
    for await (const [last] of watch(url, schemas.workflowEvent, { signal, onlyLatest: true })) {
      if (last?.type === 'DELETED') throw new RequestError(404, 'This workflow has been deleted.');
      if (last) yield last.object;
    }
  } catch (thrown) {
    // A user who may get the workflow but not watch it polls instead.
    if (RequestError.from(thrown).status !== 403) throw thrown;
    yield* poll(() => fetchJson(pathOf(workflow), schemas.workflow, { signal }), signal);
  }
}

/** Yields the state of these steps' conditions whenever it changes. */
export async function* watchWaits(
  { namespace, name }: WorkflowName,
  ids: readonly string[],
  signal: AbortSignal,
): AsyncGenerator<schemas.Wait[]> {
  if (ids.length === 0) return;
  // Most waits end within this time, and then need no stream.
  await sleep(200);
  const waits = new Map<string, schemas.Wait>();
  const url = path`belay/v1/workflows/${namespace}/${name}/waits` + queryString({ nodes: ids.join(',') });
  for await (const batch of streamResults(url, schemas.wait, { signal })) {
    for (const wait of batch) waits.set(wait.node, wait);
    yield [...waits.values()];
  }
}

/** The end of a step's log, as it grows. */
export async function* streamLog(
  workflow: WorkflowName,
  step: { id: string; follow: boolean },
  signal: AbortSignal,
): AsyncGenerator<string[]> {
  const search = queryString({
    podName: step.id,
    'logOptions.follow': String(step.follow),
    'logOptions.tailLines': String(mostLogLines),
  });
  let lines: string[] = [];
  for await (const batch of streamResults(`${pathOf(workflow)}/log${search}`, schemas.logLine, { signal }))
    yield (lines = [...lines, ...batch.map(({ content }) => content)].slice(-mostLogLines));
}

export function sendAction(workflow: WorkflowName, verb: string, body = {}): Promise<schemas.Workflow> {
  return fetchJson(`${pathOf(workflow)}/${verb}`, schemas.workflow, { method: 'PUT', body });
}

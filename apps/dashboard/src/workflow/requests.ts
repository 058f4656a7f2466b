import { queryString } from '../route.ts';
import { fetchJson, RequestError, streamResults, path, watch } from '../api/http.ts';
import { sleep, poll } from '../api/live.ts';
import * as schemas from '../api/schemas.ts';
import { isArchived } from '../archive/archived.tsx';

export interface WorkflowName {
  readonly namespace: string;
  readonly name: string;
}

export const mostLogLines = 5000;

const pathOf = ({ namespace, name }: WorkflowName): string => path`api/v1/workflows/${namespace}/${name}`;

/** What a view has learnt of its workflow, which outlasts each connection. */
export interface Identity {
  uid: string | undefined;
  isDeleted?: boolean;
}

/** The workflow that was asked for is gone, and another has its name. */
export class Replaced extends RequestError {
  /** The other's UID. */
  readonly successor: string;

  constructor(successor: string) {
    super(404, 'This workflow has been deleted, and another has been created with its name.');
    this.successor = successor;
  }
}

/** Follows one workflow: the one with the identity's UID, or else the first that is seen under the name. */
export async function* watchWorkflow(
  name: WorkflowName,
  identity: Identity,
  signal: AbortSignal,
): AsyncGenerator<schemas.Workflow> {
  const get = (): Promise<schemas.Workflow> =>
    fetchJson(pathOf(name) + queryString({ uid: identity.uid }), schemas.workflow, { signal });
  let successor: string | undefined;
  try {
    for await (const { type, object } of eventsOf(name, signal)) {
      identity.uid ??= object.metadata.uid;
      if (object.metadata.uid !== identity.uid) successor = object.metadata.uid;
      if (successor || type === 'DELETED') {
        identity.isDeleted = true;
        break;
      }
      yield object;
    }
    // The archive may have it.
    yield* poll(get, signal);
  } catch (thrown) {
    if (RequestError.from(thrown).status !== 404 || !identity.isDeleted) throw thrown;
    throw successor ? new Replaced(successor) : new RequestError(404, 'This workflow has been deleted.');
  }
}

async function* eventsOf(workflow: WorkflowName, signal: AbortSignal): AsyncGenerator<schemas.WorkflowEvent> {
  const search = queryString({
    'listOptions.fieldSelector': `metadata.name=${workflow.name}`,
    endOnOutage: 'true',
  });
  const url = path`api/v1/workflow-events/${workflow.namespace}` + search;
  const watching = new AbortController();
  try {
    const options = { signal: AbortSignal.any([signal, watching.signal]), onlyLatest: true };
    for await (const events of watch(url, schemas.workflowEvent, options)) yield* events;
  } catch (thrown) {
    // A user who may get the workflow but not watch it polls instead.
    if (RequestError.from(thrown).status !== 403) throw thrown;
    for await (const object of poll(() => fetchJson(pathOf(workflow), schemas.workflow, { signal }), signal))
      yield { type: 'MODIFIED', object };
  } finally {
    watching.abort();
  }
}

/** Kubernetes checks the right to watch an object only when the watch begins. */
const renewWaitsMilliseconds = 30_000;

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
  while (!signal.aborted) {
    const renewal = AbortSignal.timeout(renewWaitsMilliseconds);
    try {
      for await (const batch of streamResults(url, schemas.wait, {
        signal: AbortSignal.any([signal, renewal]),
      })) {
        for (const wait of batch) waits.set(wait.node, wait);
        yield [...waits.values()];
      }
      // An object that could not be read may be readable later.
      if (![...waits.values()].some(({ problem }) => problem)) return;
      await sleep(5000);
    } catch (thrown) {
      if (!renewal.aborted) throw thrown;
    }
  }
}

/** The end of a step's log, as it grows. */
export async function* streamLog(
  workflow: WorkflowName,
  step: { id: string; container: string | undefined; follow: boolean },
  signal: AbortSignal,
): AsyncGenerator<string[]> {
  const search = queryString({
    podName: step.id,
    endOnOutage: 'true',
    'logOptions.container': step.container,
    'logOptions.follow': String(step.follow),
    'logOptions.tailLines': String(mostLogLines),
  });
  let lines: string[] = [];
  for await (const batch of streamResults(`${pathOf(workflow)}/log${search}`, schemas.logLine, { signal }))
    yield (lines = [...lines, ...batch.map(({ content }) => content)].slice(-mostLogLines));
}

/** The server refuses it if the name has come to mean another workflow. */
export function sendAction(
  { metadata }: schemas.Workflow,
  verb: string,
  body = {},
): Promise<schemas.Workflow> {
  const { uid, namespace } = metadata;
  const url = isArchived({ metadata })
    ? path`api/v1/archived-workflows/${uid}/${verb}` + queryString({ namespace })
    : `${pathOf(metadata)}/${verb}`;
  return fetchJson(url, schemas.workflow, { method: 'PUT', body: { ...body, uid } });
}

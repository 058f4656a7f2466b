import { searchOf } from '../address.ts';
import { ask, Failure, listen, path, watch } from '../api/http.ts';
import { pause, polled } from '../api/live.ts';
import * as shapes from '../api/shapes.ts';

export interface WorkflowName {
  readonly namespace: string;
  readonly name: string;
}

export const mostLogLines = 5000;

const pathOf = ({ namespace, name }: WorkflowName): string => path`api/v1/workflows/${namespace}/${name}`;

export async function* statesOf(
  workflow: WorkflowName,
  signal: AbortSignal,
): AsyncGenerator<shapes.Workflow> {
  const search = searchOf({
    'listOptions.fieldSelector': `metadata.name=${workflow.name}`,
    endOnOutage: 'true',
  });
  const url = path`api/v1/workflow-events/${workflow.namespace}` + search;
  try {
    for await (const [last] of watch(url, shapes.workflowEvent, { signal, onlyLatest: true })) {
      if (last?.type === 'DELETED') throw new Failure(404, 'This workflow has been deleted.');
      if (last) yield last.object;
    }
  } catch (thrown) {
    // Whoever may get it and not watch gets it again and again.
    if (Failure.from(thrown).status !== 403) throw thrown;
    yield* polled(() => ask(pathOf(workflow), shapes.workflow, { signal }), signal);
  }
}

/** How the conditions of these steps stand, by step. */
export async function* waitsOf(
  { namespace, name }: WorkflowName,
  ids: readonly string[],
  signal: AbortSignal,
): AsyncGenerator<shapes.Wait[]> {
  if (ids.length === 0) return;
  // Most waits are over by then.
  await pause(200);
  const waits = new Map<string, shapes.Wait>();
  const url = path`belay/v1/workflows/${namespace}/${name}/waits` + searchOf({ nodes: ids.join(',') });
  for await (const news of listen(url, shapes.wait, { signal })) {
    for (const wait of news) waits.set(wait.node, wait);
    yield [...waits.values()];
  }
}

/** The end of a step's log, as it grows. */
export async function* logOf(
  workflow: WorkflowName,
  step: { id: string; follow: boolean },
  signal: AbortSignal,
): AsyncGenerator<string[]> {
  const search = searchOf({
    podName: step.id,
    'logOptions.follow': String(step.follow),
    'logOptions.tailLines': String(mostLogLines),
  });
  let lines: string[] = [];
  for await (const news of listen(`${pathOf(workflow)}/log${search}`, shapes.logLine, { signal }))
    yield (lines = [...lines, ...news.map(({ content }) => content)].slice(-mostLogLines));
}

export function act(workflow: WorkflowName, verb: string, body = {}): Promise<shapes.Workflow> {
  return ask(`${pathOf(workflow)}/${verb}`, shapes.workflow, { method: 'PUT', body });
}

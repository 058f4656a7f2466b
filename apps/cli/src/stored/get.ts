import { listAt, metadataOf, objectAt, textAt, type JsonObject } from '@belay/core';
import { decompressNodes, readStoredStatus, nodeSelector, type NodeStatus } from '@belay/workflow';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { outline } from '../progress/outline.ts';
import { linesOf } from '../progress/row-lines.ts';
import { inRunOrder } from '../progress/run-order.ts';
import { StepTree, type Step } from '../progress/step-tree.ts';
import { table } from '../table.ts';
import type { Terminal } from '../terminal.ts';
import { oneOrList, printForPrograms } from './output.ts';
import { inSession, readNamed, type SessionOptions, type StoredWorkflow } from './session.ts';
import { concealSecretOutputs } from './secret-outputs.ts';
import {
  describePhase,
  durationOf,
  formatSeconds,
  nameOf,
  parametersIn,
  phaseOf,
  readPhase,
  statusIn,
  workflowPhases,
} from './state.ts';
import { waitForAll } from './wait.ts';

export interface GetOptions extends SessionOptions {
  readonly watch?: boolean | undefined;
  readonly status?: string | undefined;
  readonly nodeFieldSelector?: string | undefined;
}

export async function get(names: string[], options: GetOptions, terminal: Terminal): Promise<ExitStatus> {
  const phase = options.status && readPhase(options.status, [...workflowPhases, 'Skipped', 'Omitted']);
  const isShown = nodeSelector(
    [options.nodeFieldSelector, phase && `phase=${phase}`].filter(Boolean).join(','),
  );
  return inSession(options, async (session) => {
    const found: StoredWorkflow[] = [];
    for (const name of names) found.push(await readNamed(session, name));
    const workflows = options.watch
      ? await waitForAll(found, options, terminal)
      : await Promise.all(found.map(({ object }) => decompressNodes(object)));

    if (!(await printForPrograms(oneOrList(workflows, false), options, terminal)) && !options.watch) {
      const now = session.client.serverTime();
      for (const [index, workflow] of workflows.entries()) {
        concealSecretOutputs(workflow, (await readStoredStatus(workflow)).status ?? {}, terminal);
        const steps = options.output === 'short' ? [] : await stepLines(workflow, isShown, options, now);
        terminal.result([...(index > 0 ? [''] : []), ...factLines(workflow, options, now), ...steps]);
      }
    }
    const hasFailed = options.watch && workflows.some((workflow) => phaseOf(workflow) !== 'Succeeded');
    return hasFailed ? exitStatus.failed : exitStatus.done;
  });
}

function factLines(workflow: JsonObject, { output }: GetOptions, now: number): string[] {
  const { namespace, creationTimestamp } = metadataOf(workflow);
  const status = (field: string): string | undefined => textAt(workflow, 'status', field);
  const time = (text: string | null | undefined): string | undefined =>
    text ? `${text} (${formatSeconds(now - Date.parse(text))} ago)` : undefined;
  const duration = durationOf(workflow, now);
  const warnings = listAt(workflow, 'status', 'conditions').flatMap((condition): [string, string][] => {
    const message = textAt(condition, 'message');
    return message ? [[textAt(condition, 'type') ?? '', message]] : [];
  });
  const facts = Object.entries({
    Name: nameOf(workflow),
    Namespace: namespace,
    ServiceAccount: textAt(workflow, 'spec', 'serviceAccountName'),
    Status: describePhase(workflow),
    Message: status('message'),
    ...Object.fromEntries(warnings),
    Created: time(creationTimestamp),
    Started: time(status('startedAt')),
    Finished: time(status('finishedAt')),
    Duration: duration === undefined ? undefined : formatSeconds(duration),
    Progress: status('progress'),
  }).flatMap(([name, value]) => (value ? [[`${name}:`, value]] : []));
  const section = (heading: string, holder: JsonObject | undefined): string[][] => {
    const rows = parametersIn(holder).map(([name, value]) => [`  ${name}:`, value]);
    return rows.length > 0 ? [[heading], ...rows] : [];
  };
  const spec = objectAt(workflow, 'status', 'storedWorkflowTemplateSpec') ?? objectAt(workflow, 'spec');
  return table([
    ...facts,
    ...section('Parameters:', objectAt(spec, 'arguments')),
    // Any output may have come from a Secret, and a stored Workflow does not say which.
    ...(output === 'wide' ? section('Outputs:', objectAt(workflow, 'status', 'outputs')) : []),
  ]);
}

async function stepLines(
  workflow: JsonObject,
  isShown: (node: NodeStatus) => boolean,
  { output }: GetOptions,
  now: number,
): Promise<string[]> {
  if (textAt(workflow, 'status', 'offloadNodeStatusVersion'))
    return ['', "Its steps are in Argo's database, and not in the Workflow."];
  const tree = new StepTree(nameOf(workflow), 'stored');
  tree.update(inRunOrder((await statusIn(workflow)).nodes), now);
  // A step that matches is shown inside those that contain it.
  const pruned = (steps: readonly Step[]): Step[] =>
    steps.flatMap((step) => {
      const children = pruned(step.children);
      return children.length > 0 || isShown(step.node) ? { ...step, children } : [];
    });
  const look = {
    now,
    unfinished: '●',
    paint: (text: string) => text,
    formatDuration: formatSeconds,
    detail: ({ id, hostNodeName }: NodeStatus) => (output === 'wide' ? [id, hostNodeName ?? ''] : []),
  };
  const lines = outline(pruned(tree.roots), Infinity).flatMap((row) => linesOf(row, look));
  return lines.length > 0 ? ['', ...lines] : [];
}

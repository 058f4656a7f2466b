import { metadataOf, numberAt, objectAt, parseDuration, textAt, type JsonObject } from '@belay/core';
import { collectionOf, type RequestContext } from '@belay/server/operations';
import { argo, completedLabel, decompressNodes, instanceLabel } from '@belay/workflow';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { table } from '../table.ts';
import type { Terminal } from '../terminal.ts';
import { printForPrograms } from './output.ts';
import { inSession, listWorkflows, type SelectorOptions, type SessionOptions } from './session.ts';
import {
  describePhase,
  durationOf,
  formatSeconds,
  hasEnded,
  nameOf,
  parametersIn,
  phaseOf,
  readPhase,
  workflowPhases,
} from './state.ts';

export interface ListOptions extends SessionOptions, SelectorOptions {
  readonly allNamespaces?: boolean | undefined;
  readonly status?: readonly string[] | undefined;
  readonly running?: boolean | undefined;
  readonly completed?: boolean | undefined;
  readonly resubmitted?: boolean | undefined;
  readonly prefix?: string | undefined;
  readonly since?: string | undefined;
  readonly older?: string | undefined;
  readonly chunkSize?: number | undefined;
  readonly headers: boolean;
}

type Column = readonly [heading: string, cell: (workflow: JsonObject, now: number) => string];

const longestCell = 100;

export async function list(
  _operands: string[],
  options: ListOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const matches = filterOf(options);
  const labels = [
    options.selector,
    options.running && `${completedLabel}!=true`,
    options.completed && `${completedLabel}=true`,
    options.resubmitted && `${argo}/resubmitted-from-workflow`,
  ];
  const request = {
    labelSelector: labels.filter(Boolean).join(','),
    fieldSelector: options.fieldSelector,
    pageSize: options.chunkSize,
  };
  return inSession(options, async (own) => {
    const session = options.allNamespaces ? { ...own, namespace: undefined } : own;
    const now = (): number => session.client.serverTime();
    const each = <T>(keep: (workflow: JsonObject) => T | Promise<T>): Promise<T[]> =>
      listWorkflows(session, request, (workflow) => (matches(workflow, now()) ? keep(workflow) : undefined));

    if (options.output === 'name') terminal.result(await each(nameOf));
    else if (options.output === 'json' || options.output === 'yaml')
      await printForPrograms(await each(decompressNodes), options, terminal);
    else {
      const columns = columnsOf(options);
      const rows = await each(async (stored) => {
        const workflow = hasEnded(stored) ? stored : await decompressNodes(stored);
        return columns.map(([, cell]) => cell(workflow, now()));
      });
      const headings = options.headers ? [columns.map(([heading]) => heading)] : [];
      if (rows.length > 0) terminal.result(table([...headings, ...rows]));
      else terminal.note(await describeEmptyList(session));
    }
    return exitStatus.done;
  });
}

function filterOf(options: ListOptions): (workflow: JsonObject, now: number) => boolean {
  const phases = options.status
    ?.flatMap((text) => text.split(','))
    .map((text) => readPhase(text, workflowPhases));
  const [since, older] = [options.since, options.older].map((text) =>
    text === undefined ? undefined : parseDuration(text, { days: true }),
  );
  return (workflow, now) =>
    nameOf(workflow).startsWith(options.prefix ?? '') &&
    (phases?.includes(phaseOf(workflow)) ?? true) &&
    (since === undefined || ageOf(workflow, now) <= since) &&
    (older === undefined || now - Date.parse(textAt(workflow, 'status', 'finishedAt') ?? '') >= older);
}

function columnsOf({ allNamespaces, output }: ListOptions): Column[] {
  const namespace: Column = ['NAMESPACE', (workflow) => metadataOf(workflow).namespace ?? ''];
  const wide: Column[] = [
    ['PROGRESS', (workflow) => textAt(workflow, 'status', 'progress') ?? ''],
    [
      'PARAMETERS',
      (workflow) =>
        shortened(
          parametersIn(objectAt(workflow, 'spec', 'arguments'))
            .map((pair) => pair.join('='))
            .join(','),
        ),
    ],
  ];
  return [
    ...(allNamespaces ? [namespace] : []),
    ['NAME', nameOf],
    ['STATUS', describePhase],
    ['AGE', (workflow, now) => formatSeconds(ageOf(workflow, now))],
    ['DURATION', (workflow, now) => formatSeconds(durationOf(workflow, now) ?? 0)],
    ['PRIORITY', (workflow) => String(numberAt(workflow, 'spec', 'priority') ?? 0)],
    ...(output === 'wide' ? wide : []),
    ['MESSAGE', (workflow) => shortened(textAt(workflow, 'status', 'message') ?? '')],
  ];
}

function ageOf(workflow: JsonObject, now: number): number {
  return now - Date.parse(metadataOf(workflow).creationTimestamp ?? '');
}

function shortened(text: string): string {
  const line = text.replace(/\s+/g, ' ');
  return line.length > longestCell ? `${line.slice(0, longestCell - 1)}…` : line;
}

async function describeEmptyList(session: RequestContext): Promise<string> {
  const { client, namespace, settings, signal } = session;
  const none = `No workflows found in ${namespace ?? 'any namespace'}.`;
  if (settings.instanceId !== undefined) return none;
  const options = { signal, labelSelector: instanceLabel, metadataOnly: true, pageSize: 1 };
  for await (const { items } of client.pages(await collectionOf(session, 'Workflow'), options)) {
    const other = items[0]?.metadata.labels?.[instanceLabel];
    if (other) return `${none} Some have an instance id: add --instance-id ${other}.`;
  }
  return none;
}

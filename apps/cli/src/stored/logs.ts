import { BelayError, listAt, numberAt, parseDuration, textAt } from '@belay/core';
import { collectionOf, sendLogs, type RequestContext } from '@belay/server/operations';
import { nodeIdAnnotation, workflowLabel } from '@belay/workflow';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import type { CommonOptions } from '../options.ts';
import { OutputClosed, type Terminal } from '../terminal.ts';
import { inSession, readNamed, type SessionOptions } from './session.ts';

export interface LogsOptions extends SessionOptions {
  readonly follow?: boolean | undefined;
  readonly container?: string | undefined;
  readonly selector?: string | undefined;
  readonly grep?: string | undefined;
  readonly tail?: number | undefined;
  readonly since?: string | undefined;
  readonly sinceTime?: string | undefined;
  readonly timestamps?: boolean | undefined;
  readonly previous?: boolean | undefined;
}

type Line = Readonly<Record<'podName' | 'content', string>>;

export async function logs(
  [name = '', podName]: string[],
  options: LogsOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const { since, sinceTime, tail = -1 } = options;
  const query = {
    podName,
    grep: options.grep,
    selector: options.selector,
    'logOptions.container': options.container,
    'logOptions.follow': options.follow,
    'logOptions.tailLines': tail < 0 ? undefined : tail,
    'logOptions.previous': options.previous ? 'true' : undefined,
    'logOptions.timestamps': options.timestamps ? 'true' : undefined,
    'logOptions.sinceSeconds':
      since === undefined ? undefined : String(Math.ceil(parseDuration(since, { days: true }) / 1000) || 1),
    'logOptions.sinceTime': sinceTime,
  };
  return inSession(options, async (session) => {
    const { context } = await readNamed(session, name);
    const lines: Line[] = [];
    let isEmpty = true;
    const send = async (line: Line): Promise<void> => {
      isEmpty = false;
      if (options.output === 'json') lines.push(line);
      else await terminal.logLine(`${line.podName}: ${line.content}`);
    };
    await sendLogs(context, query, { open() {}, send }).catch((error: unknown) => {
      // As after `| head`: the reader has all that it wants.
      if (!(error instanceof OutputClosed)) throw error;
    });
    if (isEmpty) await explainSilence(context, podName, options, terminal);
    if (options.output === 'json') terminal.json(lines);
    return exitStatus.done;
  });
}

/** For `--log`, from `since` on. Beside a document on standard output, the lines go to standard error. */
export function printLogsOfRun(
  context: RequestContext,
  { output, since }: CommonOptions & { readonly since?: string | undefined },
  terminal: Terminal,
): Promise<void> {
  const send = async ({ podName, content }: Line): Promise<void> => {
    const line = `${podName}: ${content}`;
    if (output === undefined) await terminal.logLine(line).catch(() => {});
    else terminal.note(line);
  };
  return sendLogs(context, { 'logOptions.follow': true, 'logOptions.sinceTime': since }, { open() {}, send });
}

/** No output must not hide a mistyped name. */
async function explainSilence(
  context: RequestContext,
  podName: string | undefined,
  { container = 'main', previous, selector }: LogsOptions,
  terminal: Terminal,
): Promise<void> {
  const { client, name, signal } = context;
  const labelSelector = `${workflowLabel}=${name}`;
  const { items } = await client.list(await collectionOf(context, 'Pod', 'v1'), { signal, labelSelector });
  const missing = (what: string, known: readonly (string | undefined)[]): BelayError =>
    new BelayError('Usage', `it has no ${what}`, {
      object: `workflow ${name}`,
      remedy: known.length > 0 ? `It has ${[...new Set(known)].slice(0, 10).join(', ')}.` : undefined,
    });
  const names = items.map(({ metadata }) => metadata.name);
  const ids = items.map(({ metadata }) => metadata.annotations?.[nodeIdAnnotation]);
  if (podName !== undefined && !names.includes(podName) && !ids.includes(podName))
    throw missing(`pod '${podName}'`, names);
  if (items.length === 0)
    return terminal.note(`Workflow ${name} has no pods: its steps need none, or they have been deleted.`);
  const containers = items
    .flatMap((pod) => [...listAt(pod, 'spec', 'initContainers'), ...listAt(pod, 'spec', 'containers')])
    .map((each) => textAt(each, 'name'));
  if (!containers.includes(container)) throw missing(`container '${container}'`, containers);
  const statuses = items.flatMap((pod) =>
    ['initContainerStatuses', 'containerStatuses'].flatMap((list) => listAt(pod, 'status', list)),
  );
  if (
    previous &&
    !statuses.some((each) => textAt(each, 'name') === container && numberAt(each, 'restartCount'))
  )
    throw missing(`container '${container}' that has restarted`, []);
  if (selector !== undefined) terminal.note(`No pod with the labels ${selector} has printed anything.`);
}

import { BelayError, metadataOf, sleep, type JsonObject } from '@belay/core';
import { decompressNodes } from '@belay/workflow';
import { inRunOrder } from '../progress/run-order.ts';
import { StepTree } from '../progress/step-tree.ts';
import { summaryOf } from '../progress/summary.ts';
import { openView } from '../progress/view.ts';
import type { CommonOptions } from '../options.ts';
import type { Terminal } from '../terminal.ts';
import { concealSecretOutputs } from './secret-outputs.ts';
import { targetOf, type StoredWorkflow } from './session.ts';
import { durationOf, formatSeconds, hasEnded, nameOf, statusIn } from './state.ts';

export interface WaitingOptions extends CommonOptions {
  readonly wait?: boolean | undefined;
  readonly watch?: boolean | undefined;
  readonly log?: boolean | undefined;
  /** The time before which `--log` prints nothing. */
  readonly since?: string | undefined;
}

/** A controller that is running has written a status long before this. */
const pickUpMilliseconds = 10_000;

export function isWaiting({ wait, watch, log }: WaitingOptions): boolean {
  return Boolean(wait || watch || log);
}

/** Resolves to the workflows as they ended. All are followed at once, since a time to live may soon delete one. */
export async function waitForAll(
  workflows: readonly StoredWorkflow[],
  options: WaitingOptions,
  terminal: Terminal,
): Promise<JsonObject[]> {
  const failure = new AbortController();
  const waits = workflows.map(async ({ context, object }) => {
    const signal = AbortSignal.any([context.signal, failure.signal]);
    const workflow = { context: { ...context, signal }, object };
    const printing =
      options.log && (await import('./logs.ts')).printLogsOfRun(workflow.context, options, terminal);
    const [final] = await Promise.all([
      waitFor(workflow, options, workflows.length === 1, terminal),
      printing,
    ]);
    terminal.print(await summaryOfStored(final, terminal));
    return decompressNodes(final);
  });
  try {
    return await Promise.all(waits);
  } catch (thrown) {
    failure.abort(thrown);
    await Promise.allSettled(waits);
    const error = BelayError.from(thrown);
    const names = workflows.map(({ context }) => context.name).join(' ');
    if (error.code === 'ObjectDeleted') throw error;
    throw new BelayError(error.code, error.reason, {
      object: error.object,
      remedy: `${error.remedy ?? ''} Only the wait has ended: go on with belay get --watch ${names}.`.trim(),
      cause: error.cause,
    });
  }
}

async function waitFor(
  workflow: StoredWorkflow,
  { watch }: WaitingOptions,
  isAlone: boolean,
  terminal: Terminal,
): Promise<JsonObject> {
  const { client, name } = workflow.context;
  const tree = new StepTree(name, 'stored');
  const look = { now: () => client.serverTime(), formatDuration: formatSeconds, isAlone };
  const view = watch ? await openView(tree, terminal, look) : undefined;
  let [latest, message]: [JsonObject, string | undefined] = [workflow.object, undefined];
  try {
    for await (latest of statesOf(workflow, terminal)) {
      if (view === undefined) continue;
      const status = await statusIn(latest);
      concealSecretOutputs(latest, status, terminal);
      view.show(tree.update(inRunOrder(status.nodes), look.now()));
      // Until it has a step, only its own message says what it waits for.
      if (status.message && status.message !== message && !hasEnded(latest))
        terminal.note(`${name}: ${(message = status.message)}`);
    }
  } finally {
    view?.close();
  }
  return latest;
}

async function summaryOfStored(workflow: JsonObject, terminal: Terminal): Promise<string[]> {
  const [tree, status, now] = [
    new StepTree(nameOf(workflow), 'stored'),
    await statusIn(workflow),
    Date.now(),
  ];
  concealSecretOutputs(workflow, status, terminal);
  tree.update(inRunOrder(status.nodes), now);
  return summaryOf({ tree, status, took: formatSeconds(durationOf(workflow, now) ?? 0) }, terminal);
}

/** The workflow as it is, and then after each change, until it has ended. */
async function* statesOf(
  { context, object }: StoredWorkflow,
  terminal: Terminal,
): AsyncGenerator<JsonObject> {
  yield object;
  if (hasEnded(object)) return;
  const { client, signal } = context;
  const pickedUp = new AbortController();
  if (object.status === undefined)
    sleep(pickUpMilliseconds, pickedUp.signal).then(
      () =>
        terminal.warning(
          `no controller has taken up ${nameOf(object)}. Check that one runs for its namespace and instance id.`,
        ),
      () => {},
    );
  let lastWarning: string | undefined;
  const onRetry = ({ reason }: BelayError): void => {
    if (reason !== lastWarning) terminal.warning(`${(lastWarning = reason)}; trying again`);
  };
  try {
    for await (const state of client.follow(await targetOf(context), { signal, from: object, onRetry })) {
      if (state === undefined || state.metadata.uid !== metadataOf(object).uid)
        throw new BelayError('ObjectDeleted', 'it was deleted before its end was seen', {
          object: `workflow ${context.name}`,
        });
      if (state.status !== undefined) pickedUp.abort();
      yield state;
      if (hasEnded(state)) return;
    }
  } finally {
    pickedUp.abort();
  }
}

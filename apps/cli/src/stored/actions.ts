import { BelayError, stringifyJson, type JsonObject } from '@belay/core';
import { resumeWorkflow, retryWorkflow, stopWorkflow, type RequestContext } from '@belay/server/operations';
import { decompressNodes, timestamp } from '@belay/workflow';
import type { ExitStatus } from '../exit-status.ts';
import type { Terminal } from '../terminal.ts';
import { readParameters, unusedParameters } from '../workflows/submission.ts';
import { applyAndReport, type Batch } from './batch.ts';
import {
  inSession,
  listWorkflows,
  readNamed,
  type SelectorOptions,
  type SessionOptions,
  type StoredWorkflow,
} from './session.ts';
import { describePhase, hasEnded, isSuspended, nameOf, phaseOf } from './state.ts';
import type { WaitingOptions } from './wait.ts';

export interface ResumeOptions extends SessionOptions, WaitingOptions {
  readonly nodeFieldSelector?: string | undefined;
}

export interface RetryCommandOptions extends ResumeOptions, SelectorOptions {
  readonly parameter?: readonly string[] | undefined;
  readonly restartSuccessful?: boolean | undefined;
}

export interface StopOptions extends ResumeOptions, SelectorOptions {
  readonly message?: string | undefined;
  readonly dryRun?: boolean | undefined;
}

interface Action extends Pick<Batch, 'done' | 'acceptsFailure'> {
  /** A selector picks only the workflows for which this holds. */
  readonly suits: (workflow: JsonObject) => boolean;
  readonly apply: (workflow: StoredWorkflow) => Promise<JsonObject>;
}

export function retry(
  names: string[],
  options: RetryCommandOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const { parameter = [], restartSuccessful, nodeFieldSelector } = options;
  const parameters = readParameters(parameter);
  if (Boolean(restartSuccessful) !== Boolean(nodeFieldSelector))
    throw new BelayError('Usage', 'give both --restart-successful and --node-field-selector, or neither');
  return act(names, options, terminal, {
    done: 'retried',
    suits: (workflow) => hasEnded(workflow) && (restartSuccessful || phaseOf(workflow) !== 'Succeeded'),
    apply({ context, object }) {
      for (const warning of unusedParameters(object, stringifyJson(object), { parameters }))
        terminal.warning(warning);
      return retryWorkflow(context, { restartSuccessful, nodeFieldSelector, parameters: parameter });
    },
  });
}

export function resume(names: string[], options: ResumeOptions, terminal: Terminal): Promise<ExitStatus> {
  return act(names, options, terminal, {
    done: 'resumed',
    suits: isSuspended,
    async apply({ context, object }) {
      // A resume that comes before the suspension would be lost, and the workflow would then wait for ever.
      if (isSuspended(await decompressNodes(object))) return resumeWorkflow(context, options);
      throw new BelayError('Usage', `it is ${describePhase(object)}, and not suspended`, {
        remedy: 'belay get shows what it is doing.',
      });
    },
  });
}

export function stop(names: string[], options: StopOptions, terminal: Terminal): Promise<ExitStatus> {
  const { dryRun, message, nodeFieldSelector } = options;
  if (message !== undefined && nodeFieldSelector === undefined)
    terminal.warning('--message has no effect without --node-field-selector');
  const done = nodeFieldSelector ? 'had its selected steps failed' : 'stopped';
  return act(names, options, terminal, {
    done: dryRun ? `${done} (dry run)` : done,
    acceptsFailure: true,
    suits: (workflow) => !hasEnded(workflow),
    async apply({ context, object }) {
      if (hasEnded(object)) throw new BelayError('Usage', `it has already ended: ${describePhase(object)}`);
      return dryRun ? decompressNodes(object) : stopWorkflow(context, { nodeFieldSelector, message });
    },
  });
}

async function act(
  names: readonly string[],
  options: SessionOptions & SelectorOptions & WaitingOptions,
  terminal: Terminal,
  action: Action,
): Promise<ExitStatus> {
  const { selector: labelSelector, fieldSelector } = options;
  const isList = (labelSelector ?? fieldSelector) !== undefined;
  if (names.length === 0 && !isList)
    throw new BelayError('Usage', 'no workflow is named', { remedy: 'Give a name, @latest or a selector.' });
  return inSession(options, async (session: RequestContext) => {
    // Every name is looked up first, so that a mistyped one changes nothing.
    const chosen = new Map<string, StoredWorkflow>();
    const choose = (workflow: StoredWorkflow): unknown => chosen.set(workflow.context.name, workflow);
    for (const name of names) choose(await readNamed(session, name));
    if (isList)
      await listWorkflows(session, { labelSelector, fieldSelector }, (object) =>
        action.suits(object) ? choose({ context: { ...session, name: nameOf(object) }, object }) : undefined,
      );
    if (chosen.size === 0) terminal.note(`No workflow that can be ${action.done} matches.`);
    const changes = [...chosen].map(([name, workflow]) => ({
      name,
      apply: async () => ({ ...workflow, object: await action.apply(workflow) }),
    }));
    // What earlier attempts have printed would look as if it ran again.
    const since = timestamp(session.client.serverTime());
    return applyAndReport({ ...action, changes, isList }, { ...options, since }, terminal);
  });
}

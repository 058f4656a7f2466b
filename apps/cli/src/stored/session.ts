import { BelayError, labelOf, type JsonObject, type KubeObject } from '@belay/core';
import { loadAccess, type Selectors, type Target } from '@belay/kube';
import { podValidators, templatesIn } from '@belay/runner';
import {
  Caller,
  collectionOf,
  HttpError,
  newestFirst,
  resolveWorkflowName,
  sortKeyOf,
  withInstanceSelector,
  type RequestContext,
} from '@belay/server/operations';
import { instanceLabel } from '@belay/workflow';
import { listenForInterrupts } from '../interrupts.ts';
import type { CommonOptions } from '../options.ts';

export interface SessionOptions extends CommonOptions {
  readonly instanceid?: string | undefined;
}

export interface SelectorOptions {
  readonly selector?: string | undefined;
  readonly fieldSelector?: string | undefined;
}

/** A Workflow in the cluster, with the context in which the API's operations act on it. */
export interface StoredWorkflow {
  readonly context: RequestContext;
  readonly object: JsonObject;
}

/** Runs `work` with the context that the API's routes have, for the user of the kubeconfig. Ctrl-C aborts its signal. */
export async function inSession<T>(
  options: SessionOptions,
  work: (session: RequestContext) => Promise<T>,
): Promise<T> {
  const access = await loadAccess(options);
  const caller = new Caller(access);
  using interrupts = listenForInterrupts();
  try {
    return await work({
      caller,
      client: caller.client,
      namespace: options.namespace ?? access.namespace,
      name: '',
      settings: { instanceId: options.instanceid },
      validation: { validators: podValidators, templatesIn },
      signal: interrupts.first,
    });
  } catch (error) {
    throw forCommandLine(error);
  } finally {
    caller.client.close();
  }
}

/** What the API answers with 400 is bad input, and has changed nothing. */
export function forCommandLine(thrown: unknown): BelayError {
  const error = BelayError.from(thrown);
  const { reason, object, remedy } = error;
  if (error instanceof HttpError && error.status === 400)
    return new BelayError('Usage', reason, { object, remedy });
  if (error.code !== 'UnknownKind' || !reason.includes('argoproj.io')) return error;
  return new BelayError('UnknownKind', reason, {
    remedy: 'Check the context, or install the controller. belay run needs none.',
  });
}

/** The context for one object. Without `--instance-id`, it has the object's own. */
export function contextFor(session: RequestContext, object: JsonObject, name = ''): RequestContext {
  const instanceId = session.settings.instanceId ?? labelOf(object, instanceLabel);
  return { ...session, name, settings: { ...session.settings, instanceId } };
}

export async function targetOf(context: RequestContext): Promise<Target> {
  return { ...(await collectionOf(context, 'Workflow')), name: context.name };
}

/** The workflow of this name, or `@latest`. It also takes `workflow/NAME`, as kubectl prints it. */
export async function readNamed(session: RequestContext, given: string): Promise<StoredWorkflow> {
  const bare = given.replace(/^(wf|workflows?(\.argoproj\.io)?)\//, '');
  if (!/^(@latest|[a-z\d][-a-z\d.]*)$/.test(bare))
    throw new BelayError('InvalidName', `'${given}' is not the name of a workflow`, {
      remedy: 'belay list shows their names.',
    });
  const name = await resolveWorkflowName({ ...session, name: bare }).catch((error: unknown) => {
    if (!(error instanceof HttpError)) throw error;
    throw new BelayError('NothingMatched', `there is no workflow in ${session.namespace}`, {
      object: given,
      remedy: 'Check -n and --instance-id.',
    });
  });
  const object = await session.client.get(await targetOf({ ...session, name }), { signal: session.signal });
  const context = contextFor(session, object, name);
  if (labelOf(object, instanceLabel) === context.settings.instanceId) return { context, object };
  throw new BelayError('Usage', `it does not have the instance id ${context.settings.instanceId}`, {
    object: `workflow ${name}`,
    remedy: 'Leave --instance-id out.',
  });
}

/** The session's workflows that match, newest first. Only what `keep` returns stays in memory. */
export async function listWorkflows<T>(
  session: RequestContext,
  request: Selectors & { readonly pageSize?: number | undefined },
  keep: (object: KubeObject) => T | undefined | Promise<T | undefined>,
): Promise<T[]> {
  const labelSelector = withInstanceSelector(session, request.labelSelector);
  const options = { ...request, labelSelector, signal: session.signal };
  const found = [];
  for await (const { items } of session.client.pages(await collectionOf(session, 'Workflow'), options)) {
    for (const object of items) {
      const kept = await keep(object);
      if (kept !== undefined) found.push({ key: sortKeyOf(object), kept });
    }
  }
  return found.sort((a, b) => newestFirst(a.key, b.key)).map(({ kept }) => kept);
}

import { setMaxListeners } from 'node:events';
import type { ServerResponse } from 'node:http';
import { finished } from 'node:stream';
import type { Archive } from '@belay/archive';
import { BelayError, type JsonObject } from '@belay/core';
import type { CallOptions, KubeClient } from '@belay/kube';
import type { Repository, TemplateFinder, StepValidators } from '@belay/workflow';
import type { FastifyRequest } from 'fastify';
import type { Caller } from '../auth/caller.ts';
import type { SsoSettings } from '../auth/sso/settings.ts';
import { limits } from '../limits.ts';
import { HttpError } from './errors.ts';

export interface ServerSettings {
  /** Only workflows with this instance id are served. Without one, only those that have none. */
  readonly instanceId?: string | undefined;
  /** The namespace that the dashboard opens with. */
  readonly namespace?: string | undefined;
  /** The controller's workflow defaults, so that a workflow is checked as the controller will check it. */
  readonly defaultSpec?: JsonObject | undefined;
  /** Artifacts are downloaded only from this repository's store, and from the stores with these origins. */
  readonly artifactRepository?: Repository | undefined;
  readonly artifactStores?: readonly string[] | undefined;
  readonly archive?: Archive | undefined;
  readonly sso?: SsoSettings | undefined;
}

/** Throws 503 until the settings have been read. */
export function readSettings(settings: () => ServerSettings | undefined): ServerSettings {
  const current = settings();
  if (current) return current;
  throw new HttpError(503, 'the server is starting', 'Try again.');
}

export interface Authenticated {
  readonly caller: Caller;
  /** Rejects once the request may no longer act as this caller, or when the signal aborts. */
  readonly untilRevoked?: (signal: AbortSignal) => Promise<never>;
}

/** How the controller validates a workflow. The app passes it in, since the server runs no steps. */
export interface WorkflowValidation {
  readonly validators: StepValidators;
  readonly templatesIn: (
    client: KubeClient,
    namespace: string | undefined,
    calls: CallOptions,
  ) => TemplateFinder;
}

export interface RequestContext {
  readonly validation: WorkflowValidation;
  readonly settings: ServerSettings;
  readonly caller: Caller;
  readonly client: KubeClient;
  readonly ownClient?: KubeClient | undefined;
  /** From the path. Undefined means all namespaces. */
  readonly namespace: string | undefined;
  /** From the path. */
  readonly name: string;
  /** Aborts when the response has ended, the client has gone, its session has ended, or the API server has taken too long. */
  readonly signal: AbortSignal;
}

export type PathParams = Partial<Record<'namespace' | 'name', string>>;

declare module 'fastify' {
  interface FastifyRequest {
    /** Set on the routes that need a token. */
    context: RequestContext;
  }
}

/** Counts the request against its caller until the response has ended. The time-out spares a stream that is open. */
export function openContext(
  request: FastifyRequest<{ Params: PathParams }>,
  response: ServerResponse,
  { untilRevoked, ...known }: Authenticated & Pick<RequestContext, 'settings' | 'validation' | 'ownClient'>,
): RequestContext {
  const { namespace, name = '' } = request.params;
  const { caller } = known;
  const abort = new AbortController();
  setMaxListeners(0, abort.signal);
  const timer = setTimeout(() => {
    if (!response.headersSent) abort.abort(timeoutError(request.method));
  }, limits.timeoutMilliseconds);
  untilRevoked?.(abort.signal).catch((error: unknown) => abort.abort(error));
  caller.openRequests++;
  finished(response, () => {
    caller.openRequests--;
    clearTimeout(timer);
    if (response.headersSent && response.statusCode === 200) caller.isVerified = true;
    abort.abort(new HttpError(499, 'the client has gone'));
  });
  return { ...known, client: caller.client, namespace: namespace || undefined, name, signal: abort.signal };
}

function timeoutError(method: string): BelayError {
  const seconds = limits.timeoutMilliseconds / 1000;
  return new BelayError('TimedOut', `the API server has not answered within ${seconds}s`, {
    remedy: method === 'GET' ? 'Try again.' : 'It may have made the change: look before you try again.',
  });
}

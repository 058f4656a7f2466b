import { readiness } from '@belay/conditions';
import { numberAt, textAt, type JsonObject } from '@belay/core';
import { hasStatus, type Target } from '@belay/kube';
import { commandsFor } from '../diagnosis/commands.ts';
import type { ReleaseProblem } from '../diagnosis/problem.ts';
import type { History } from '../records/history.ts';
import { apiOf, holdsData, objectsIn, type ApiKind } from '../manifests/manifest.ts';
import { createdAt, hooksOf, type Hook, type Revision } from '../records/revision.ts';
import { findLive, madeAt, type RequestScope } from './objects.ts';

/** A hook's object in the cluster. It has no release labels: only the record leads to it. */
export interface LiveHook extends Pick<Hook, 'deletePolicies' | 'phase'> {
  readonly target: Target;
  readonly object: JsonObject;
}

/** Those that may be running, and those that may be in the way. */
export async function liveHooks(scope: RequestScope, revision: Revision): Promise<LiveHook[]> {
  const namespace = textAt(revision.body, 'namespace') || scope.namespace;
  const hooks = hooksOf(revision)
    .filter(({ events }) => events.some((event) => event !== 'test'))
    .flatMap(({ manifest, deletePolicies, phase }) => {
      const matters = ({ kind }: ApiKind): boolean =>
        kind === 'Job' || kind === 'Pod' || blocksRerun({ deletePolicies });
      return objectsIn(manifest, matters).map(async (declared): Promise<LiveHook[]> => {
        const found = await findLive({ ...scope, namespace }, declared);
        return found ? [{ target: found.target, object: found.live, deletePolicies, phase }] : [];
      });
    });
  const unlessForbidden = (error: unknown): LiveHook[] => {
    if (!hasStatus(error, 403)) throw error;
    scope.calls.onWarning?.(`cannot tell whether a hook is still running: ${error.reason}`);
    return [];
  };
  return (await Promise.all(hooks.map((hook) => hook.catch(unlessForbidden)))).flat();
}

export function describeHook({ target }: LiveHook): string {
  return `${target.resource.kind} ${target.name}`;
}

export function isActive({ object }: Pick<LiveHook, 'object'>): boolean {
  if (object.kind === 'Job') return (numberAt(object, 'status', 'active') ?? 0) > 0;
  return object.kind === 'Pod' && !['Succeeded', 'Failed'].includes(textAt(object, 'status', 'phase') ?? '');
}

/**
 * Whether it is at work although its Helm has failed. One that Helm waited for in vain and that never
 * started, say for a wrong image, must not hold up the upgrade that mends it.
 */
export function outlivedHelm(hook: LiveHook): boolean {
  const { object, phase } = hook;
  const started =
    (numberAt(object, 'status', 'ready') ?? 0) > 0 || textAt(object, 'status', 'phase') === 'Running';
  return isActive(hook) && (phase === 'Running' || phase === 'Unknown' || started);
}

/** Helm replaces a hook before it runs it again, unless the chart lists policies and leaves that one out. */
export function blocksRerun({ deletePolicies }: Pick<LiveHook, 'deletePolicies'>): boolean {
  return deletePolicies.length > 0 && !deletePolicies.includes('before-hook-creation');
}

/** Whether the revision's own Helm would have deleted it by the chart's policy, had it lived. Data is spared. */
export function isDueForDeletion(hook: LiveHook, revision: Revision): boolean {
  const { object, deletePolicies } = hook;
  if (holdsData(apiOf(object))) return false;
  const { state } = readiness(object);
  const policy = state === 'ready' ? 'hook-succeeded' : 'hook-failed';
  return (
    madeAt({ live: object }) >= createdAt(revision) &&
    !isActive(hook) &&
    state !== 'pending' &&
    deletePolicies.includes(policy)
  );
}

export function leftoverHookProblem(hook: LiveHook, history: History): ReleaseProblem {
  const { resource, name, namespace = history.namespace } = hook.target;
  return {
    reason: `the hook ${describeHook(hook)} is left over: Helm 3 will fail on it, and Helm 4 may pass it without running it`,
    remedy: `If its work is over, delete it: ${commandsFor(history).kubectl('delete', resource.singular, name, '-n', namespace)}`,
  };
}

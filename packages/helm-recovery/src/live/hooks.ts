import { readiness } from '@belay/conditions';
import { asWorkload, numberAt, statusOf } from '@belay/core';
import { hasStatus } from '@belay/kube';
import { holdsData } from '../cleanup/data-guard.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import type { ReleaseProblem } from '../diagnosis/problem.ts';
import { apiOf, objectsIn, type ApiKind } from '../manifests/manifest.ts';
import type { History } from '../records/history.ts';
import type { HelmHook, Revision } from '../records/revision.ts';
import { creationTime, findLive, type LiveObject, type RequestScope } from './objects.ts';

/** A hook's object in the cluster. It has no release labels: only the record leads to it. */
export type LiveHook = LiveObject & Pick<HelmHook, 'deletePolicies' | 'phase'>;

/** The revision's hooks that exist, and that may be running or may block a rerun. */
export async function liveHooks(scope: RequestScope, revision: Revision): Promise<LiveHook[]> {
  const namespace = revision.fields.namespace || scope.namespace;
  const hooks = revision.hooks
    .filter(({ events }) => events.some((event) => event !== 'test'))
    .flatMap(({ manifest, deletePolicies, phase }) => {
      const matters = ({ kind }: ApiKind): boolean =>
        kind === 'Job' || kind === 'Pod' || blocksRerun({ deletePolicies });
      return objectsIn(manifest, matters).map(async (declared): Promise<LiveHook[]> => {
        const found = await findLive({ ...scope, namespace }, declared);
        return found ? [{ ...found, deletePolicies, phase }] : [];
      });
    });
  const unlessForbidden = (error: unknown): LiveHook[] => {
    if (!hasStatus(error, 403)) throw error;
    scope.calls.onWarning?.(`cannot tell whether a hook is still running: ${error.reason}`);
    return [];
  };
  return (await Promise.all(hooks.map((hook) => hook.catch(unlessForbidden)))).flat();
}

/** The revision's hooks that exist, and that Helm would not replace. */
export async function blockingHooks(scope: RequestScope, revision: Revision): Promise<LiveHook[]> {
  return (await liveHooks(scope, revision)).filter(blocksRerun);
}

export function describeHook({ target }: LiveHook): string {
  return `${target.resource.kind} ${target.name}`;
}

export function isActive({ live }: LiveObject): boolean {
  if (live.kind === 'Job') return (asWorkload(live).status?.active ?? 0) > 0;
  return live.kind === 'Pod' && !['Succeeded', 'Failed'].includes(statusOf(live).phase ?? '');
}

/**
 * Whether a hook is still running although its Helm has failed. One that Helm waited for in vain and that never
 * started, say for a wrong image, must not hold up the upgrade that fixes it.
 */
export function outlivedHelm(hook: LiveHook): boolean {
  const { live, phase } = hook;
  const started = (numberAt(live.status, 'ready') ?? 0) > 0 || statusOf(live).phase === 'Running';
  return isActive(hook) && (phase === 'Running' || phase === 'Unknown' || started);
}

/** Helm replaces a hook before it runs it again, unless the chart lists policies and leaves that one out. */
export function blocksRerun({ deletePolicies }: Pick<LiveHook, 'deletePolicies'>): boolean {
  return deletePolicies.length > 0 && !deletePolicies.includes('before-hook-creation');
}

/** Whether the revision's own Helm would have deleted it by the chart's policy, had it lived. Data is spared. */
export function isDueForDeletion(hook: LiveHook, revision: Revision): boolean {
  const { live, deletePolicies } = hook;
  if (holdsData(apiOf(live)) || isActive(hook)) return false;
  const { state } = readiness(live);
  const policy = state === 'ready' ? 'hook-succeeded' : 'hook-failed';
  return creationTime(live) >= revision.createdAt && state !== 'pending' && deletePolicies.includes(policy);
}

export function leftoverHookProblem(hook: LiveHook, history: History): ReleaseProblem {
  const { resource, name, namespace = history.namespace } = hook.target;
  return {
    reason: `the hook ${describeHook(hook)} is left over: Helm 3 will fail on it, and Helm 4 may pass it without running it`,
    remedy: `If its work is over, delete it: ${commandsFor(history).kubectl('delete', resource.singular, name, '-n', namespace)}`,
  };
}

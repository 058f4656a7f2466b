import { readiness } from '@belay/conditions';
import { listAt, numberAt, textAt, type Json, type JsonObject } from '@belay/core';
import { hasStatus, type Target } from '@belay/kube';
import { commandsFor } from '../diagnosis/commands.ts';
import type { Finding } from '../diagnosis/diagnose.ts';
import type { History } from '../records/history.ts';
import { objectsIn } from '../records/manifest.ts';
import { createdAt, type Revision } from '../records/revision.ts';
import { targetOf, type Site } from './live.ts';

/** A hook's Job or Pod that is in the cluster. It has no release labels: only the record leads to it. */
export interface LiveHook {
  readonly target: Target;
  readonly object: JsonObject;
  readonly deletePolicies: readonly Json[];
}

export async function liveHooks(site: Site, revision: Revision): Promise<LiveHook[]> {
  const hooks = listAt(revision.body, 'hooks')
    .filter((hook) => listAt(hook, 'events').some((event) => event !== 'test'))
    .flatMap((hook) =>
      objectsIn(textAt(hook, 'manifest') ?? '', ({ kind }) => kind === 'Job' || kind === 'Pod').map(
        async (declared): Promise<LiveHook[]> => {
          const target = await targetOf(site, declared);
          const object = target && (await site.client.find(target, site.calls));
          return target && object
            ? [{ target, object, deletePolicies: listAt(hook, 'delete_policies') }]
            : [];
        },
      ),
    );
  const unlessForbidden = (error: unknown): LiveHook[] => {
    if (!hasStatus(error, 403)) throw error;
    site.calls.onWarning?.(`cannot tell whether a hook is still running: ${error.reason}`);
    return [];
  };
  return (await Promise.all(hooks.map((hook) => hook.catch(unlessForbidden)))).flat();
}

export function describeHook({ target }: LiveHook): string {
  return `${target.resource.kind} ${target.name}`;
}

export function isActive({ object }: LiveHook): boolean {
  if (object.kind === 'Job') return (numberAt(object, 'status', 'active') ?? 0) > 0;
  return !['Succeeded', 'Failed'].includes(textAt(object, 'status', 'phase') ?? '');
}

/** Helm replaces a hook before it runs it again, unless the chart lists policies and leaves that one out. */
export function isInTheWay({ deletePolicies }: LiveHook): boolean {
  return deletePolicies.length > 0 && !deletePolicies.includes('before-hook-creation');
}

/** Whether the revision's own Helm would have deleted it by the chart's policy, had it lived. */
export function isDueForDeletion(hook: LiveHook, revision: Revision): boolean {
  const { object, deletePolicies } = hook;
  const madeAt = Date.parse(textAt(object, 'metadata', 'creationTimestamp') ?? '');
  const { state } = readiness(object);
  const policy = state === 'ready' ? 'hook-succeeded' : 'hook-failed';
  return (
    madeAt >= createdAt(revision) && !isActive(hook) && state !== 'pending' && deletePolicies.includes(policy)
  );
}

export function leftoverFinding(hook: LiveHook, history: History): Finding {
  const { resource, name, namespace = history.namespace } = hook.target;
  return {
    reason: `the hook ${describeHook(hook)} is left over: Helm 3 will fail on it, and Helm 4 may pass it without running it`,
    remedy: `If its work is over, delete it: ${commandsFor(history).kubectl('delete', resource.singular, name, '-n', namespace)}`,
  };
}

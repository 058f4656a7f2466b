import { readiness } from '@belay/conditions';
import { BelayError, textAt } from '@belay/core';
import { hasStatus, type CallOptions, type KubeClient } from '@belay/kube';
import { commandsFor } from '../diagnosis/commands.ts';
import type { ReleaseProblem } from '../diagnosis/problem.ts';
import type { History } from '../records/history.ts';
import { apisIn, describeApi, type ApiKind } from '../manifests/manifest.ts';
import { labelOf, manifestOf, statusOf, type Rendered, type Revision } from '../records/revision.ts';

/** The revisions whose stored manifests Helm reads in an upgrade or a rollback. */
export function revisionsInUse({ revisions }: History): Revision[] {
  const newest = revisions.at(-1);
  if (newest === undefined || statusOf(newest) === 'uninstalled') return [];
  const deployed = revisions.findLast((revision) => labelOf(revision, 'status') === 'deployed');
  return [...new Set([deployed ?? newest, newest])];
}

/** Asks once for each kind, however many manifests have it. An unavailable group has removed nothing. */
export function removedApiFinder(
  { discovery }: KubeClient,
  calls: CallOptions,
): (revisions: readonly Rendered[]) => Promise<ApiKind[]> {
  const answers = new Map<string, Promise<boolean>>();
  const isRemoved = (api: ApiKind): Promise<boolean> => {
    const answer =
      answers.get(describeApi(api)) ??
      discovery.resolveKind(api.apiVersion, api.kind, { ...calls, patience: 0 }).then(
        () => false,
        (error: unknown) => {
          const { code } = BelayError.from(error);
          if (code !== 'UnknownKind' && code !== 'GroupUnavailable') throw error;
          return code === 'UnknownKind';
        },
      );
    answers.set(describeApi(api), answer);
    return answer;
  };
  return async (revisions) => {
    const apis = apisIn(revisions.map(manifestOf).join('\n---\n'));
    const removed = await Promise.all(apis.map(isRemoved));
    return apis.filter((_, index) => removed[index]);
  };
}

export function removedApiProblem(apis: readonly ApiKind[], history: History): ReleaseProblem {
  return {
    reason: `its stored manifest has ${apis.map(describeApi).join(' and ')}, which the cluster no longer serves, so Helm can neither upgrade it nor roll it back`,
    remedy: `Rewrite the stored manifest, as the mapkubeapis plugin would: ${commandsFor(history).belay('recover', history.name, '--migrate-apis')}`,
  };
}

export interface UnavailableApi extends ReleaseProblem {
  readonly name: string;
  readonly group: string;
}

/** Empty for a user who may not list APIServices. */
export async function unavailableApis(
  client: KubeClient,
  calls: CallOptions = {},
): Promise<UnavailableApi[]> {
  try {
    const resource = await client.discovery.resolveKind('apiregistration.k8s.io/v1', 'APIService', calls);
    const { items } = await client.list({ resource }, calls);
    return items
      .filter((item) => textAt(item, 'spec', 'service', 'name') && readiness(item).state !== 'ready')
      .map((item) => {
        const name = textAt(item, 'metadata', 'name') ?? '';
        return {
          name,
          group: textAt(item, 'spec', 'group') ?? '',
          reason: `the APIService ${name} is unavailable`,
          remedy: `See why: kubectl describe apiservice ${name}`,
        };
      });
  } catch (error) {
    if (hasStatus(error, 403)) return [];
    throw error;
  }
}

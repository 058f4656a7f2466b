import { readiness } from '@belay/conditions';
import { textAt } from '@belay/core';
import { ignoreCode, ignoreStatus } from '../cluster/ignore.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import type { ReleaseProblem } from '../diagnosis/problem.ts';
import { apisIn, describeApi, type ApiKind } from '../manifests/manifest.ts';
import type { History } from '../records/history.ts';
import type { ReleaseRecord, Revision } from '../records/revision.ts';
import type { RequestScope } from './objects.ts';

/** The revisions whose stored manifests Helm reads in an upgrade or a rollback. */
export function revisionsInUse({ revisions }: History): Revision[] {
  const newest = revisions.at(-1);
  if (newest === undefined || newest.status === 'uninstalled') return [];
  const deployed = revisions.findLast((revision) => revision.labels.status === 'deployed');
  return [...new Set([deployed ?? newest, newest])];
}

type RemovedApiFinder = (records: readonly ReleaseRecord[]) => Promise<ApiKind[]>;

/**
 * Finds the kinds that the cluster no longer serves. It asks once for each kind, however many manifests have it.
 * The kinds of a group that is only unavailable do not count.
 */
export function removedApiFinder({ client, calls }: Omit<RequestScope, 'namespace'>): RemovedApiFinder {
  const answers = new Map<string, Promise<boolean | undefined>>();
  const ask = async ({ apiVersion, kind }: ApiKind): Promise<boolean> => {
    const resolving = client.discovery.resolveKind(apiVersion, kind, { ...calls, retryMissesFor: 0 });
    return (await resolving.catch(ignoreCode('UnknownKind'))) === undefined;
  };
  const isRemoved = (api: ApiKind): Promise<boolean | undefined> => {
    const answer = answers.get(describeApi(api)) ?? ask(api).catch(ignoreCode('GroupUnavailable'));
    answers.set(describeApi(api), answer);
    return answer;
  };
  return async (records) => {
    const apis = apisIn(records.map(({ manifest }) => manifest).join('\n---\n'));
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
export async function unavailableApis({ client, calls }: RequestScope): Promise<UnavailableApi[]> {
  const list = await client.discovery
    .resolveKind('apiregistration.k8s.io/v1', 'APIService', calls)
    .then((resource) => client.list({ resource }, calls))
    .catch(ignoreStatus(403));
  return (list?.items ?? [])
    .filter((item) => textAt(item.spec, 'service', 'name') && readiness(item).state !== 'ready')
    .map(({ metadata: { name = '' }, spec }) => ({
      name,
      group: textAt(spec, 'group') ?? '',
      reason: `the APIService ${name} is unavailable`,
      remedy: `See why: kubectl describe apiservice ${name}`,
    }));
}

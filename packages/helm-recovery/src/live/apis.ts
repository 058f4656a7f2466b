import { readiness } from '@belay/conditions';
import { textAt } from '@belay/core';
import { ignoreStatus } from '../cluster/ignore.ts';
import type { KubeVersion } from '../compatibility/kube-version.ts';
import { removalOf } from '../compatibility/removed-apis.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import type { ReleaseProblem } from '../diagnosis/problem.ts';
import { describeApi, isCustom, type ApiKind } from '../manifests/manifest.ts';
import type { History } from '../records/history.ts';
import type { HelmHook, ReleaseRecord, Revision } from '../records/revision.ts';
import type { RequestScope } from './objects.ts';
import { ServedApis } from './served-apis.ts';

/** The revisions whose stored manifests Helm reads in an upgrade or a rollback. */
export function revisionsInUse({ revisions }: History): Revision[] {
  const newest = revisions.at(-1);
  if (newest === undefined || newest.status === 'uninstalled') return [];
  const deployed = revisions.findLast((revision) => revision.labels.status === 'deployed');
  return [...new Set([deployed ?? newest, newest])];
}

/** The hooks that Helm takes from a record. An install or an upgrade takes its own from the chart. */
export function hooksInUse({ hooks }: ReleaseRecord): HelmHook[] {
  return hooks.filter(runsFromRecord);
}

export function runsFromRecord({ events = [] }: { readonly events?: readonly string[] }): boolean {
  return events.some((event) => /^test|-(rollback|delete)$/.test(event));
}

type RemovedApiFinder = (records: readonly { readonly manifest: string }[]) => Promise<ApiKind[]>;

/** Finds the kinds that the cluster no longer serves. */
export function removedApiFinder(scope: Omit<RequestScope, 'namespace'>): RemovedApiFinder {
  const served = new ServedApis(scope);
  return (records) => served.removedIn(records);
}

export interface RemovedApiFacts {
  /** The version that lacks them, if it is known. */
  readonly version?: KubeVersion | undefined;
  /** What Helm cannot do for them, if they are in hooks and not in the manifest. */
  readonly commands?: readonly string[];
  /** Why some cannot be migrated before the cluster is upgraded. */
  readonly waits?: readonly string[];
}

export function removedApiProblem(
  apis: readonly ApiKind[],
  history: History,
  { version, commands, waits = [] }: RemovedApiFacts = {},
): ReleaseProblem {
  const named = apis.map((api) => {
    const removal = removalOf(api);
    return `${describeApi(api)}${removal ? ` (removed in 1.${removal.minor})` : ''}`;
  });
  const server = version ? `Kubernetes 1.${version.minor} does not serve` : 'the cluster no longer serves';
  const lacking = `${named.join(', ')}, which ${server}`;
  const target = version?.asked === undefined ? [] : ['--kube-version', version.asked];
  const migrate = commandsFor(history).belay('recover', history.name, '--migrate-apis', ...target);
  const advice = [
    apis.some(isCustom) && 'If a CRD is missing by mistake, install it again.',
    waits.length > 0 && `Part of this has to wait until the cluster is upgraded: ${waits.join('; ')}.`,
    `Rewrite its records: ${migrate}`,
  ];
  return {
    reason: commands
      ? `its stored hooks have ${lacking}, so ${commands.join(' and ')} would fail`
      : `its stored manifest has ${lacking}, so Helm can neither upgrade it nor roll it back`,
    remedy: advice.filter(Boolean).join(' '),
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

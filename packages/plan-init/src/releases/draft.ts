// Drafts a plan from the releases that Helm has stored.
import {
  diffBaseOf,
  listHistories,
  managedByController,
  storedElsewhere,
  type HelmCluster,
  type History,
  type Revision,
} from '@belay/helm-recovery';
import { keyOf, type ComponentDraft, type PlanDraft } from '../draft.ts';

/** Of one namespace, or of all. They come in the order of their first installs. */
export async function draftFromReleases(
  cluster: HelmCluster,
  namespace: string | undefined,
): Promise<PlanDraft> {
  const histories = await listHistories(cluster, namespace, {});
  const installedAt = ({ revisions }: History): number =>
    Date.parse(revisions.at(-1)?.fields.info?.first_deployed ?? '') || revisions[0]?.createdAt || 0;
  const isUninstalled = ({ revisions }: History): boolean => revisions.at(-1)?.status === 'uninstalled';
  const installed = histories.filter((history) => !isUninstalled(history));
  return {
    origin: namespace === undefined ? "the cluster's releases" : `the releases in ${namespace}`,
    isDeployed: true,
    components: installed.toSorted((a, b) => installedAt(a) - installedAt(b)).map(draftOf),
    warnings: [
      ...histories
        .filter(isUninstalled)
        .map((history) => `${keyOf(history)} is uninstalled, and so is left out`),
      ...installed.flatMap(warningsOn),
    ],
  };
}

/** The revision that a plan should keep to: the deployed one, or that of an install that has yet to succeed. */
export function revisionInUse(history: History): Revision | undefined {
  const newest = history.revisions.at(-1);
  return newest?.status === 'uninstalled' ? undefined : (diffBaseOf(history) ?? newest);
}

function draftOf(history: History): ComponentDraft {
  const { name, namespace } = history;
  const revision = revisionInUse(history);
  const elsewhere = storedElsewhere(history);
  const isReadable = revision?.body !== undefined && history.revisions.at(-1)?.body !== undefined;
  const todo = [
    ...(isReadable
      ? []
      : [
          `Helm's newest record of it cannot be decoded. Fix that as belay releases -n ${namespace} says, and check the chart and the values here.`,
        ]),
    ...(elsewhere
      ? [
          `Belay cannot upgrade it: ${elsewhere.reason}. Remove this component, or use belay plan init --flux.`,
        ]
      : []),
  ];
  const values = revision && Object.keys(revision.values).length > 0 ? revision.values : undefined;
  return { name, namespace, source: undefined, values, settings: {}, todo };
}

function warningsOn(history: History): string[] {
  const [used, newest] = [revisionInUse(history), history.revisions.at(-1)];
  const managed = storedElsewhere(history) ? undefined : managedByController(history);
  const isBehind = newest?.status !== undefined && used !== newest;
  return [
    ...(isBehind
      ? [
          `revision ${newest.number} is ${newest.status}, so the plan has the chart and values of revision ${used?.number}`,
        ]
      : []),
    ...(managed ? [managed.reason] : []),
  ].map((warning) => `${keyOf(history)}: ${warning}`);
}

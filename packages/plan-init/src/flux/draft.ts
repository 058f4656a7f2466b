// Drafts a plan from Flux's HelmReleases.
import { createHash } from 'node:crypto';
import {
  listAt,
  mapConcurrently,
  metadataOf,
  objectAt,
  stringifyJson,
  textAt,
  type JsonObject,
} from '@belay/core';
import { readHistory, type HelmCluster, type ReleaseId } from '@belay/helm-recovery';
import { keyOf, type ComponentDraft, type PlanDraft } from '../draft.ts';
import { inOrder } from '../order.ts';
import { chartOf } from './chart.ts';
import { isHelmRelease, listHelmReleases, objectFinder } from './objects.ts';
import { settingsOf } from './settings.ts';
import { valuesOf } from './values.ts';

export interface FluxRequest {
  /** Only the HelmReleases of this namespace. */
  readonly namespace?: string | undefined;
  /** Objects from files, among which the HelmReleases are. Without them, the cluster's are read. */
  readonly files?: { readonly name: string; readonly objects: readonly JsonObject[] } | undefined;
}

export async function draftFromFlux(
  cluster: HelmCluster,
  { namespace: only, files }: FluxRequest,
): Promise<PlanDraft> {
  const origin = files?.name ?? "the cluster's HelmReleases";
  const idOf = (object: JsonObject): ReleaseId => {
    const { name = '', namespace = cluster.namespace } = metadataOf(object);
    return { name, namespace };
  };
  const all = files ? files.objects.filter(isHelmRelease) : await listHelmReleases(cluster, only);
  const chosen = all.filter((object) => only === undefined || idOf(object).namespace === only);
  const releases = new Map(
    chosen.map((object) => [keyOf(idOf(object)), releaseOf(idOf(object), objectAt(object, 'spec'))]),
  );
  const find = objectFinder(cluster, files?.objects ?? []);

  const drafted = await mapConcurrently(chosen, 8, async (object) => {
    const [id, spec = {}] = [idOf(object), objectAt(object, 'spec')];
    const release = releaseOf(id, spec);
    const chart = await chartOf(spec, id.namespace, find);
    const { values, todo: missingValues } = await valuesOf(spec, id.namespace, find);
    const { settings, todo } = settingsOf(spec);
    const needed = listAt(spec, 'dependsOn').map(
      (need) => `${textAt(need, 'namespace') ?? id.namespace}/${textAt(need, 'name')}`,
    );
    const hasVariables = files !== undefined && /(?<!\$)\$\{\w+[}:]/.test(stringifyJson(spec));
    const draft: ComponentDraft = {
      ...release,
      source: chart.source,
      values,
      settings: { ...settings, helmArgs: [...(settings.helmArgs ?? []), ...(chart.helmArgs ?? [])] },
      needs: needed.flatMap((need) => releases.get(need) ?? []),
      todo: [
        ...todo,
        ...(chart.todo ?? []),
        ...missingValues,
        ...(hasVariables
          ? [
              'It has a ${variable}, which Flux may fill in. Write its value, or read the cluster with --flux.',
            ]
          : []),
        ...(await storageTodo(cluster, release, textAt(spec, 'storageNamespace') ?? id.namespace)),
      ],
    };
    const warnings = [
      chart.warning ?? [],
      needed
        .filter((need) => !releases.has(need))
        .map((need) => `it depends on ${need}, which is not in the plan`),
    ];
    return {
      draft,
      isActive: spec.suspend !== true,
      warnings: warnings.flat().map((warning) => `${keyOf(release)}: ${warning}`),
    };
  });
  const suspend =
    'Flux undoes what Belay changes. Suspend each HelmRelease before you upgrade, and do not delete it: that uninstalls its release';
  return {
    origin,
    isDeployed: false,
    components: inOrder(
      drafted.map(({ draft }) => draft),
      origin,
    ),
    warnings: [
      ...drafted.flatMap(({ warnings }) => warnings),
      ...(drafted.some(({ isActive }) => isActive) ? [suspend] : []),
    ],
  };
}

/** The Helm release that Flux makes of a HelmRelease. */
export function releaseOf({ name, namespace }: ReleaseId, spec: JsonObject | undefined): ReleaseId {
  const target = textAt(spec, 'targetNamespace');
  const full = textAt(spec, 'releaseName') || (target ? `${target}-${name}` : name);
  const digest = createHash('sha256').update(full).digest('hex');
  return {
    name: full.length > 53 ? `${full.slice(0, 40)}-${digest.slice(0, 12)}` : full,
    namespace: target || namespace,
  };
}

/** Helm looks for a release's records beside its objects. Finding none, it would install the release a second time. */
async function storageTodo(cluster: HelmCluster, release: ReleaseId, storage: string): Promise<string[]> {
  const hasRecordsIn = async (namespace: string): Promise<boolean> =>
    (await readHistory(cluster, { name: release.name, namespace })).revisions.length > 0;
  if (
    storage === release.namespace ||
    (await hasRecordsIn(release.namespace)) ||
    !(await hasRecordsIn(storage))
  )
    return [];
  const records = `the Secrets labelled owner=helm,name=${release.name}`;
  return [
    `Flux keeps its records in ${storage}, where Helm does not look. Suspend the HelmRelease, and copy ${records} to ${release.namespace}.`,
  ];
}

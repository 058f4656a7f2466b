import { basename, dirname, extname, relative, resolve, sep } from 'node:path';
import { BelayError, mapConcurrently } from '@belay/core';
import { readHistory, type HelmCluster, type ReleaseId, type Revision } from '@belay/helm-recovery';
import { helmConcurrency } from '@belay/plan-components';
import { chartFinder } from './charts/finder.ts';
import { chartIdOf } from './charts/stored.ts';
import { keyOf, type ChartSource, type ComponentDraft, type PlanDraft } from './draft.ts';
import { fit, type Fit } from './fit.ts';
import { planText, type WrittenComponent } from './plan-text.ts';
import { revisionInUse } from './releases/draft.ts';
import { verdictOn, type Verdict } from './verdict.ts';
import { expectWritable, privateFolderOf, writePlan, type PrivateFile, type PrivateFiles } from './write.ts';
import { toYaml } from './yaml.ts';

export interface InitOptions {
  readonly file: string;
  /** Whether to replace a plan of that name. */
  readonly force: boolean;
  /** Where to look first for a chart whose source the draft does not give. */
  readonly chartFolders: readonly string[];
}

/** Safe to show. */
export interface InitializedComponent extends ReleaseId, Verdict {
  readonly chart: string;
  /** Whether the chart is a copy in the private folder, because its source is not known. */
  readonly isCopy: boolean;
}

/** Compares each component with the cluster, and writes the plan. It changes nothing in the cluster. */
export async function initPlan(
  cluster: HelmCluster,
  draft: PlanDraft,
  options: InitOptions,
): Promise<InitializedComponent[]> {
  if (draft.components.length === 0)
    throw new BelayError('NoSuchRelease', 'found no release to put in a plan', {
      object: draft.origin,
      remedy: 'Check the context and the namespace.',
    });
  await cluster.expectHelm();
  const deployed = await mapConcurrently(draft.components, 16, async (component) =>
    revisionInUse(await readHistory(cluster, component)),
  );
  const wanted = deployed.flatMap((revision) => chartIdOf(revision) ?? []);
  const findCharts = chartFinder(cluster, wanted, options.chartFolders);
  const entries = await mapConcurrently(
    [...draft.components.entries()],
    helmConcurrency,
    async ([index, given]) => {
      const revision = deployed[index];
      const component = { ...given, source: given.source && pinned(given.source, revision) };
      const found = await fit({ cluster, findCharts }, component, revision);
      const verdict = verdictOn(component, found, revision, draft.isDeployed);
      return {
        verdict,
        isCopy: found?.source.kind === 'copy',
        ...place({ ...component, todo: verdict.todo }, found ?? unfitted(component, revision), options.file),
      };
    },
  );

  expectWritable(options.file, options);
  const text = planText(
    draft,
    entries.map(({ written }) => written),
  );
  await writePlan(options.file, text, new Map(entries.flatMap(({ files }) => [...files])));
  return entries.map(({ written: { name, namespace, source }, verdict, isCopy }) => ({
    name,
    namespace,
    chart: source.chart,
    isCopy,
    ...verdict,
  }));
}

/** A range of versions, or none, would move the release to the newest at the first run. */
function pinned(source: ChartSource, deployed: Revision | undefined): ChartSource {
  const id = chartIdOf(deployed);
  const isExact =
    /^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/.test(source.version ?? '') || /[:@][^/]*$/.test(source.chart);
  if (source.kind !== 'remote' || isExact || id?.name !== source.chart.split('/').at(-1) || id === undefined)
    return source;
  const comment = [
    source.comment,
    `This is the deployed version. The source asks for ${source.version || 'the newest'}.`,
  ];
  return {
    ...source,
    version: id.version.replace(/\+[\da-f]{12}$/, ''),
    comment: comment.filter(Boolean).join(' '),
  };
}

type Placeable = Pick<Fit, 'source' | 'values' | 'helmArgs'>;

function unfitted({ name, values, settings }: ComponentDraft, deployed: Revision | undefined): Placeable {
  const id = chartIdOf(deployed);
  const source = { kind: 'remote', chart: id?.name ?? name, version: id?.version } as const;
  return { source, values: values && toYaml(values), helmArgs: settings.helmArgs ?? [] };
}

/** The component with its paths as the plan gives them, and its files in the private folder. */
function place(
  draft: ComponentDraft,
  { source, values, helmArgs }: Placeable,
  planFile: string,
): { written: WrittenComponent; files: PrivateFiles } {
  const folder = basename(privateFolderOf(planFile));
  const [valuesPath, chartPath] = [
    `values/${keyOf(draft)}.yaml`,
    `charts/${keyOf(draft)}${extname(source.chart)}`,
  ];
  const local = relative(dirname(resolve(planFile)), source.chart)
    .split(sep)
    .join('/');
  const charts = {
    remote: source.chart,
    local: local.startsWith('../') ? local : `./${local}`,
    copy: `./${folder}/${chartPath}`,
  };
  return {
    written: {
      ...draft,
      source: { ...source, chart: charts[source.kind] },
      valuesFile: values && `${folder}/${valuesPath}`,
      settings: { ...draft.settings, helmArgs: [...helmArgs] },
    },
    files: new Map<string, PrivateFile>([
      ...(values === undefined ? [] : [[valuesPath, { text: values }] as const]),
      ...(source.kind === 'copy' ? [[chartPath, { copyOf: source.chart }] as const] : []),
    ]),
  };
}

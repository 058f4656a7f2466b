// Compares a draft with the cluster, and settles what its source left open: the chart, and which numbers are integers.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { BelayError, errorCodes } from '@belay/core';
import {
  contentsOf,
  diffRelease,
  integersIn,
  integersPrintedAsFloats,
  renderUpgrade,
  scratchFolder,
  type HelmCluster,
  type IntegerValue,
  type PreparedUpgrade,
  type ReleaseDiff,
  type Revision,
} from '@belay/helm-recovery';
import { loadComponents } from '@belay/plan-components';
import type { ChartFinder } from './charts/finder.ts';
import type { ChartSource, ComponentDraft } from './draft.ts';
import { placeIntegers } from './integers.ts';
import { toYaml } from './yaml.ts';

/** A component as the plan will have it, and what a diff of it showed. */
export interface Fit {
  readonly source: ChartSource;
  /** The text of its values file. */
  readonly values: string | undefined;
  readonly helmArgs: readonly string[];
  /** The paths of the integers that the file has as text, since they may be passwords. */
  readonly asText: readonly string[];
  readonly result: ReleaseDiff | BelayError;
}

export interface FitContext {
  readonly cluster: HelmCluster;
  readonly findCharts: ChartFinder;
}

/** The first source with which the chart changes nothing, or else the closest. Undefined if there is no source. */
export async function fit(
  { cluster, findCharts }: FitContext,
  draft: ComponentDraft,
  deployed: Revision | undefined,
): Promise<Fit | undefined> {
  const sources = draft.source ? [draft.source] : deployed ? findCharts(deployed) : [];
  let best: Fit | undefined;
  for await (const source of sources) {
    for await (const next of attempts(cluster, draft, source, deployed)) {
      if (best === undefined || distanceOf(next) < distanceOf(best)) best = next;
      if (distanceOf(best) === 0) return best;
    }
  }
  return best;
}

/** How many objects the chart and the values would change. Drift does not count. */
export function distanceOf({ result }: Pick<Fit, 'result'>): number {
  if (result instanceof BelayError) return Infinity;
  return result.changes.filter(
    ({ cause, action }) => cause === 'chart' && action !== 'run' && action !== 'ignore',
  ).length;
}

/** With the integers that the draft names; then with those that show as floats; with none as text; and with all. */
async function* attempts(
  cluster: HelmCluster,
  draft: ComponentDraft,
  source: ChartSource,
  deployed: Revision | undefined,
): AsyncGenerator<Fit> {
  const { values = {}, integerFlags } = draft;
  const objects = (deployed && contentsOf(deployed)?.objects()) ?? [];
  const attempt = async (integers: readonly IntegerValue[]): Promise<Fit & { upgrade?: PreparedUpgrade }> => {
    const placed = placeIntegers(values, integers, objects);
    const helmArgs = [...(draft.settings.helmArgs ?? []), ...placed.flags];
    const component = { source, helmArgs, values: draft.values && toYaml(placed.values) };
    return { ...component, asText: placed.asText, ...(await compare(cluster, draft, component)) };
  };
  const all = integersIn(values);
  const first = await attempt(all.filter(({ flag }) => integerFlags?.includes(flag)));
  yield first;
  if (deployed === undefined || first.upgrade === undefined || all.length === 0) return;
  if (!(first.result instanceof BelayError)) {
    const floats = integersPrintedAsFloats(values, objects, (await renderUpgrade(first.upgrade)).objects);
    if (floats.length > 0) yield await attempt(floats);
  }
  if (first.asText.length > 0) yield await attempt(all.filter(({ flag }) => first.helmArgs.includes(flag)));
  const exact = await attempt(all);
  // Otherwise the flags would only clutter a plan that differs anyway.
  if (distanceOf(exact) === 0) yield exact;
}

/** Loads and compares it as `belay diff --plan` will. */
async function compare(
  cluster: HelmCluster,
  { name, namespace, settings }: ComponentDraft,
  { source: { chart, repo, version }, values, helmArgs }: Pick<Fit, 'source' | 'values' | 'helmArgs'>,
): Promise<Pick<Fit, 'result'> & { upgrade?: PreparedUpgrade }> {
  const folder = await scratchFolder(cluster);
  await writeFile(join(folder, 'values.yaml'), values ?? '', { mode: 0o600 });
  const layers = values === undefined ? [] : [{ kind: 'file', file: 'values.yaml', path: [] } as const];
  const component = {
    ...settings,
    name,
    namespace,
    chart,
    repo,
    version,
    layers,
    helmArgs: [...helmArgs],
    id: name,
    index: 0,
    needs: [],
  };
  const { loaded: [loaded] = [], problems } = await loadComponents(cluster, [component], {
    folder,
    isUnchecked: true,
  });
  if (loaded === undefined)
    return { result: new BelayError('InvalidChart', problems.map(({ message }) => message).join(' ')) };
  const upgrade = loaded.asWritten;
  const result = await diffRelease(upgrade, { skipIfCurrent: true, crds: settings.crds }).catch(
    (thrown: unknown) => {
      const error = BelayError.from(thrown);
      const isAboutRelease =
        errorCodes[error.code] !== 'work' ||
        ['HelmFailed', 'ReleaseStuck', 'ApiRefused', 'GroupUnavailable'].includes(error.code);
      if (isAboutRelease) return error;
      throw error;
    },
  );
  return { upgrade, result };
}

import type { BelayError } from '@belay/core';
import type { CallOptions } from '@belay/kube';
import { OperationContext, type OperationOptions } from '../cluster/operation-context.ts';
import { storedElsewhere } from '../diagnosis/controllers.ts';
import type { ReleaseProblem } from '../diagnosis/problem.ts';
import { reporter, type ReleaseReport } from '../diagnosis/report.ts';
import { recoveryStateOf } from '../diagnosis/state.ts';
import { finalError, isInputError } from '../helm/failure.ts';
import { dryRun, renderAsUpgrade, renderError, template } from '../helm/render.ts';
import { doesNotLoad } from '../inputs/chart-files.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { removedApiFinder, removedApiProblem, revisionsInUse, unavailableApis } from '../live/apis.ts';
import { differingCrdsOrWarn, type DifferingCrd } from '../live/crds.ts';
import { lacksNamespace } from '../live/namespace.ts';
import type { RequestScope } from '../live/objects.ts';
import { describeRelease, readHistory, type History } from '../records/history.ts';

export interface Preflight {
  readonly release: ReleaseReport;
  /** What only a person can resolve. An upgrade would fail on it. */
  readonly blocker: ReleaseProblem | undefined;
  /** The CRDs in the chart's `crds/` that the cluster has in another form, and those that it lacks. */
  readonly crds: { readonly changed: readonly string[]; readonly missing: readonly string[] };
  /** False for a user who may not look. */
  readonly lacksNamespace: boolean;
  readonly unavailableApis: readonly ReleaseProblem[];
}

/** The upgrades that are known to render without a cluster, so that Helm is not run twice to find that out. */
const rendered = new WeakSet<PreparedUpgrade>();

/** Rejects if the chart does not load, or if the values or the templates do not parse. Sends nothing to the cluster. */
export async function checkInputs(upgrade: PreparedUpgrade, { signal }: CallOptions = {}): Promise<void> {
  if (rendered.has(upgrade)) return;
  const rendering = await template(upgrade, [], { signal });
  if (rendering.status === 0) return void rendered.add(upgrade);

  const { helm, chart } = upgrade;
  const complaint = rendering.stderr;
  const refusal = (stderr: string, remedy: string): BelayError =>
    doesNotLoad(finalError(stderr).replaceAll(chart.path, chart.name), remedy).about(chart.name);
  if (/missing in charts/.test(complaint)) throw refusal(complaint, 'Add --dependency-update.');
  if (/charts are not installable/.test(complaint)) throw refusal(complaint, 'Give a chart that uses it.');
  const loaded = await helm.run(['show', 'chart', ...chart.args], [chart.path], { signal });
  if (loaded.status !== 0) throw refusal(loaded.stderr, 'Check it with helm lint.');
  if (isInputError(complaint)) throw renderError(upgrade, rendering);
}

/**
 * What can be known before an upgrade. Waits out an outage until the deadline, and writes nothing. Rejects
 * with `InvalidValues` if the chart cannot render, whatever else may happen to the cluster first.
 */
export function preflight(upgrade: PreparedUpgrade, options: OperationOptions = {}): Promise<Preflight> {
  const { cluster, release } = upgrade;
  const operation = new OperationContext(describeRelease(release), options);
  return operation.withDeadline(options.signal, async (calls) => {
    const scope = { client: cluster.client, namespace: release.namespace, calls };
    await cluster.untilReady(calls);
    const history = await readHistory(cluster, release, calls);
    const report = await reporter(cluster, calls)(history);
    const blocker = await blockerOf(scope, history);
    if (blocker === undefined && !rendered.has(upgrade)) await checkRendering(upgrade, history, calls);
    const crds = await differingCrdsOrWarn(upgrade, calls);
    const names = (wanted: DifferingCrd['state']): string[] =>
      crds.filter(({ state }) => state === wanted).map(({ target }) => target.name);
    return {
      release: report,
      blocker,
      crds: { changed: names('changed'), missing: names('missing') },
      lacksNamespace: history.revisions.length === 0 && (await lacksNamespace(scope)),
      unavailableApis: await unavailableApis(scope),
    };
  });
}

async function blockerOf(scope: RequestScope, history: History): Promise<ReleaseProblem | undefined> {
  const state = recoveryStateOf(history);
  if ('remedy' in state) return { reason: state.reason, remedy: state.remedy };
  const elsewhere = storedElsewhere(history);
  if (elsewhere) return elsewhere;
  const removed = await removedApiFinder(scope)(revisionsInUse(history));
  return removed.length > 0 ? removedApiProblem(removed, history) : undefined;
}

async function checkRendering(upgrade: PreparedUpgrade, history: History, calls: CallOptions): Promise<void> {
  const rendering = await renderAsUpgrade(upgrade, history, calls);
  if (rendering.status === 0) return;
  const error = renderError(upgrade, rendering, history);
  if (isInputError(rendering.stderr) || !(await upgrade.dependsOnCluster())) throw error;
  if ('body' in (await dryRun(upgrade, history, calls))) return;
  calls.onWarning?.(
    `it does not render yet, and will fail unless the cluster changes first: ${error.reason}`,
  );
}

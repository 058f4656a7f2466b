import { BelayError } from '@belay/core';
import { hasStatus, type CallOptions } from '@belay/kube';
import { storedElsewhere } from '../diagnosis/controllers.ts';
import { diagnose } from '../diagnosis/diagnose.ts';
import type { ReleaseProblem } from '../diagnosis/problem.ts';
import { finalError } from '../helm/failure.ts';
import { dependsOnCluster } from '../inputs/chart-sources.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { describeRelease, readHistory, type History } from '../records/history.ts';
import { isPending } from '../records/revision.ts';
import { reporter, type ReleaseReport } from '../diagnosis/report.ts';
import { removedApiFinder, removedApiProblem, revisionsInUse, unavailableApis } from '../live/apis.ts';
import { differingCrds, type DifferingCrd } from '../live/crds.ts';
import { OperationContext } from '../cluster/operation-context.ts';
import type { SessionOptions } from '../session/release-session.ts';
import { isInputError, dryRun, renderAsUpgrade, renderError, template } from '../helm/render.ts';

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

/** The upgrades that rendered with no cluster at all, which is not worth finding out twice. */
const rendered = new WeakSet<PreparedUpgrade>();

/** Rejects if the chart does not load, or if the values or the templates do not parse. Sends nothing to the cluster. */
export async function checkInputs(
  upgrade: PreparedUpgrade,
  calls: Pick<CallOptions, 'signal'> = {},
): Promise<void> {
  if (rendered.has(upgrade)) return;
  const rendering = await template(upgrade, [], calls);
  if (rendering.status === 0) rendered.add(upgrade);
  else {
    await checkLoads(upgrade, rendering.stderr, calls);
    if (isInputError(rendering)) throw renderError(upgrade, rendering);
  }
}

async function checkLoads(
  { helm, chart }: PreparedUpgrade,
  complaint: string,
  { signal }: Pick<CallOptions, 'signal'>,
): Promise<void> {
  const refusal = (stderr: string, remedy: string): BelayError => {
    const reason = `the chart does not load: ${finalError(stderr).replaceAll(chart.path, chart.name)}`;
    return new BelayError('InvalidChart', reason, { object: chart.name, remedy });
  };
  if (/missing in charts/.test(complaint)) throw refusal(complaint, 'Add --dependency-update.');
  if (/charts are not installable/.test(complaint)) throw refusal(complaint, 'Give a chart that uses it.');
  const { status, stderr } = await helm.run(['show', 'chart', ...chart.args], [chart.path], { signal });
  if (status !== 0) throw refusal(stderr, 'Check it with helm lint.');
}

/**
 * What can be known before an upgrade. Waits out an outage until the deadline, and writes nothing. Rejects
 * with `InvalidValues` if the chart cannot render, whatever else may happen to the cluster first.
 */
export function preflight(
  upgrade: PreparedUpgrade,
  options: Omit<SessionOptions, 'staleAfter'> = {},
): Promise<Preflight> {
  const { cluster, release } = upgrade;
  const patience = new OperationContext(describeRelease(release), options.deadline, options);
  return patience.withDeadline(options.signal, async (calls) => {
    await cluster.server.untilReady(calls);
    const history = await readHistory(cluster, release, calls);
    const report = await reporter(cluster, calls)(history);
    const blocker = await blockerOf(upgrade, history, calls);
    if (blocker === undefined && !rendered.has(upgrade)) await checkRendering(upgrade, history, calls);
    const crds = await differingCrds(upgrade, calls).catch((error: unknown) => {
      if (!(error instanceof BelayError) || error.code !== 'HelmFailed') throw error;
      calls.onWarning?.(error.reason);
      return [];
    });
    const names = (wanted: DifferingCrd['state']): string[] =>
      crds.filter(({ state }) => state === wanted).map(({ target }) => target.name);
    return {
      release: report,
      blocker,
      crds: { changed: names('changed'), missing: names('missing') },
      lacksNamespace: history.revisions.length === 0 && (await lacksNamespace(upgrade, calls)),
      unavailableApis: await unavailableApis(cluster.client, calls),
    };
  });
}

async function blockerOf(
  { cluster }: PreparedUpgrade,
  history: History,
  calls: CallOptions,
): Promise<ReleaseProblem | undefined> {
  const { blocked, reason, remedy = '' } = diagnose(history);
  if (blocked && !isPending(history.revisions.at(-1))) return { reason, remedy };
  const elsewhere = storedElsewhere(history);
  if (elsewhere) return elsewhere;
  const removed = await removedApiFinder(cluster.client, calls)(revisionsInUse(history));
  return removed.length > 0 ? removedApiProblem(removed, history) : undefined;
}

async function lacksNamespace(
  { cluster: { client }, release }: PreparedUpgrade,
  calls: CallOptions,
): Promise<boolean> {
  const resource = await client.discovery.resolveKind('v1', 'Namespace', calls);
  try {
    return (await client.find({ resource, name: release.namespace }, calls)) === undefined;
  } catch (error) {
    if (hasStatus(error, 403)) return false;
    throw error;
  }
}

async function checkRendering(upgrade: PreparedUpgrade, history: History, calls: CallOptions): Promise<void> {
  const rendering = await renderAsUpgrade(upgrade, history, calls);
  if (rendering.status === 0) return;
  const error = renderError(upgrade, rendering, history);
  if (isInputError(rendering) || !(await dependsOnCluster(upgrade))) throw error;
  if ('body' in (await dryRun(upgrade, history, calls))) return;
  calls.onWarning?.(
    `it does not render yet, and will fail unless the cluster changes first: ${error.reason}`,
  );
}

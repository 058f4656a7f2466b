import { annotationOf, isJsonObject, parseJson, type BelayError, type JsonObject } from '@belay/core';
import type { CallOptions } from '@belay/kube';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { documentsIn, isHook, objectsIn } from '../manifests/manifest.ts';
import type { HelmSignals } from '../process/watchdog-client.ts';
import type { HelmExit } from '../process/watchdog-protocol.ts';
import { readHistory, releaseError, type History } from '../records/history.ts';
import { diffBaseOf } from '../records/lineage.ts';
import { ReleaseRecord } from '../records/revision.ts';
import { finalError, oneLine } from './failure.ts';
import { operationFor, valuesFlag, type HelmOperation } from './operation.ts';
import { forwardedFlags } from './translate.ts';

/** Helm's own dry run against the cluster: the record that it would write, or how it failed. */
export async function dryRun(
  upgrade: PreparedUpgrade,
  history: History,
  { signal, kill }: HelmSignals,
  operation?: HelmOperation,
): Promise<ReleaseRecord | HelmExit> {
  const { helm, flags, release, version } = upgrade;
  const { verb, flags: inputs, chart } = operation ?? (await operationFor(upgrade, history));
  const mode = version.takesLabels ? '--dry-run=server' : '--dry-run';
  const words = [verb, mode, '--output=json', `--namespace=${release.namespace}`];
  const all = [...words, ...inputs, ...forwardedFlags(flags, version.major, 'every')];
  const env = { HELM_DRIVER: history.driver };
  const exit = await helm.run(all, [release.name, chart], { signal, kill, env });
  // Helm may print notices of its own before the record.
  const body = exit.status === 0 ? parseJson(/^\{.*/m.exec(exit.stdout)?.[0] ?? 'null') : undefined;
  return isJsonObject(body) ? new ReleaseRecord(body) : exit;
}

/** The same without Helm's check of each object against the cluster's schemas, which takes most of its time. */
export async function quickDryRun(
  upgrade: PreparedUpgrade,
  history: History,
  signals: HelmSignals,
  operation?: HelmOperation,
): Promise<ReleaseRecord | HelmExit> {
  const { flags, ...rest } = operation ?? (await operationFor(upgrade, history));
  return dryRun(upgrade, history, signals, { ...rest, flags: [...flags, '--disable-openapi-validation'] });
}

/** What an upgrade renders against the cluster as it is now, even while the release is locked. */
export async function renderUpgrade(
  upgrade: PreparedUpgrade,
  calls: CallOptions = {},
): Promise<{ objects: JsonObject[]; hooks: JsonObject[] }> {
  const { version, cluster, release } = upgrade;
  const history = await readHistory(cluster, release, calls);
  const live = [
    ...(version.major === 3 ? ['--validate'] : []),
    ...(version.takesLabels ? ['--dry-run=server'] : []),
  ];
  const rendered = history.revisions.at(-1)?.isPending
    ? renderingOf(await template(upgrade, [...live, ...(await likeAnUpgrade(upgrade, history))], calls))
    : await dryRun(upgrade, history, calls);
  if (!('body' in rendered)) throw renderError(upgrade, rendered, history);
  return { objects: objectsIn(rendered.manifest), hooks: rendered.hookObjects() };
}

/** `helm template`. Unless `more` says otherwise, `lookup` finds nothing and only built-in APIs seem to be there. */
export function template(
  { helm, version, flags, values, release, chart }: PreparedUpgrade,
  more: readonly string[],
  { signal }: CallOptions,
): Promise<HelmExit> {
  const words = ['template', `--namespace=${release.namespace}`];
  const inputs = [...more, ...chart.args, ...values.args, ...forwardedFlags(flags, version.major, 'render')];
  return helm.run([...words, ...inputs], [release.name, chart.path], { signal });
}

/** `helm template` with the cluster's Kubernetes version, and with the stored values if an upgrade would reuse them. */
export async function renderAsUpgrade(
  upgrade: PreparedUpgrade,
  history: History,
  calls: CallOptions,
  more: readonly string[] = [],
): Promise<HelmExit> {
  const version = `--kube-version=${await upgrade.cluster.kubernetesVersion(calls)}`;
  return template(upgrade, [version, ...(await likeAnUpgrade(upgrade, history)), ...more], calls);
}

async function likeAnUpgrade(upgrade: PreparedUpgrade, history: History): Promise<string[]> {
  const base = diffBaseOf(history);
  if (base === undefined) return [];
  const reused = (await upgrade.reusesValues()) ? [await valuesFlag(upgrade, base.values)] : [];
  return ['--is-upgrade', ...reused];
}

/** What the chart renders as a first install into an empty cluster. */
export async function renderFromScratch(
  upgrade: PreparedUpgrade,
  deployed: ReleaseRecord,
  calls: CallOptions,
): Promise<HelmExit> {
  const version = `--kube-version=${await upgrade.cluster.kubernetesVersion(calls)}`;
  return template(upgrade, [version, await valuesFlag(upgrade, deployed.values)], calls);
}

/** The output of `helm template` in the form of a record. A failure is passed on. */
export function renderingOf(exit: HelmExit): ReleaseRecord | HelmExit {
  if (exit.status !== 0) return exit;
  const documents = documentsIn(exit.stdout).map((text) => ({ text, hook: objectsIn(text).find(isHook) }));
  const hooks = documents.flatMap(({ text, hook }) => {
    const events = annotationOf(hook, 'helm.sh/hook')?.split(',');
    return events ? { manifest: text, events: events.map((event) => event.trim()) } : [];
  });
  const manifest = documents.flatMap(({ text, hook }) => (hook ? [] : text)).join('---\n');
  return new ReleaseRecord({ manifest, hooks });
}

/** Why Helm failed, fit for a log. */
export function reasonOf(upgrade: PreparedUpgrade, { stderr }: HelmExit, history?: History): string {
  const records = history ? [diffBaseOf(history), history.revisions.at(-1)] : [];
  return oneLine(upgrade.redact(finalError(stderr), records));
}

export function renderError(upgrade: PreparedUpgrade, exit: HelmExit, history?: History): BelayError {
  const reason = reasonOf(upgrade, exit, history);
  return releaseError(upgrade.release, 'InvalidValues', reason, 'Fix the chart or its values.');
}

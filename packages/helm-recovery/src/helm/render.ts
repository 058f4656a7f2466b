import { BelayError, isJsonObject, parseJson, textAt, type JsonObject } from '@belay/core';
import type { CallOptions } from '@belay/kube';
import { oneLine, classify, finalError } from './failure.ts';
import { operationFor, valuesFlag, type HelmOperation } from './operation.ts';
import { forwardedFlags } from './translate.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { hookObjectsOf } from '../records/contents.ts';
import { isHook } from '../manifests/fields.ts';
import { describeRelease, readHistory, type History } from '../records/history.ts';
import { diffBaseOf } from '../records/lineage.ts';
import { documentsIn, objectsIn } from '../manifests/manifest.ts';
import { isPending, manifestOf, valuesOf, type Rendered } from '../records/revision.ts';
import type { HelmSignals } from '../process/watchdog-client.ts';
import type { HelmExit } from '../process/watchdog-protocol.ts';

/** Helm's own dry run against the cluster: the record that it would write, or how it failed. */
export async function dryRun(
  upgrade: PreparedUpgrade,
  history: History,
  { signal, kill }: HelmSignals,
  operation?: HelmOperation,
): Promise<Rendered | HelmExit> {
  const { helm, flags, release, version } = upgrade;
  const { verb, flags: inputs, chart } = operation ?? (await operationFor(upgrade, history));
  const mode = version.takesLabels ? '--dry-run=server' : '--dry-run';
  const words = [verb, mode, '--output=json', `--namespace=${release.namespace}`];
  const exit = await helm.run(
    [...words, ...inputs, ...forwardedFlags(flags, version.major, 'every')],
    [release.name, chart],
    {
      signal,
      kill,
      env: { HELM_DRIVER: history.driver },
    },
  );
  // Helm may print notices of its own before the record.
  const body = exit.status === 0 ? parseJson(/^\{.*/m.exec(exit.stdout)?.[0] ?? 'null') : undefined;
  return isJsonObject(body) ? { body } : exit;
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
  const rendered = isPending(history.revisions.at(-1))
    ? renderingOf(await template(upgrade, [...live, ...(await likeAnUpgrade(upgrade, history))], calls))
    : await dryRun(upgrade, history, calls);
  if (!('body' in rendered)) throw renderError(upgrade, rendered, history);
  return {
    objects: objectsIn(manifestOf(rendered)),
    hooks: hookObjectsOf(rendered),
  };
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

/** Offline, but for the cluster's version, and with the stored values where an upgrade would reuse them. */
export async function renderAsUpgrade(
  upgrade: PreparedUpgrade,
  history: History,
  calls: CallOptions,
  more: readonly string[] = [],
): Promise<HelmExit> {
  const version = `--kube-version=${await kubernetesVersion(upgrade, calls)}`;
  return template(upgrade, [version, ...(await likeAnUpgrade(upgrade, history)), ...more], calls);
}

async function likeAnUpgrade(upgrade: PreparedUpgrade, history: History): Promise<string[]> {
  const base = diffBaseOf(history);
  if (base === undefined) return [];
  return [
    '--is-upgrade',
    ...((await upgrade.reusesValues()) ? [await valuesFlag(upgrade, valuesOf(base))] : []),
  ];
}

/** What the chart renders as a first install into an empty cluster. */
export async function renderFromScratch(
  upgrade: PreparedUpgrade,
  deployed: Rendered,
  calls: CallOptions,
): Promise<HelmExit> {
  const version = `--kube-version=${await kubernetesVersion(upgrade, calls)}`;
  return template(upgrade, [version, await valuesFlag(upgrade, valuesOf(deployed))], calls);
}

/** Undefined if Helm failed. */
export function outputOf({ status, stdout }: HelmExit): string | undefined {
  return status === 0 ? stdout : undefined;
}

/** The output of `helm template` in the form of a record. A failure is passed on. */
export function renderingOf(exit: HelmExit): Rendered | HelmExit {
  if (exit.status !== 0) return exit;
  const documents = documentsIn(exit.stdout).map((text) => ({ text, hook: objectsIn(text).find(isHook) }));
  const hooks = documents.flatMap(({ text, hook }) => {
    const events = textAt(hook, 'metadata', 'annotations', 'helm.sh/hook')?.split(',');
    return events ? { manifest: text, events: events.map((event) => event.trim()) } : [];
  });
  return {
    body: { manifest: documents.flatMap(({ text, hook }) => (hook ? [] : text)).join('---\n'), hooks },
  };
}

export async function kubernetesVersion({ cluster }: PreparedUpgrade, calls: CallOptions): Promise<string> {
  return textAt(await cluster.client.request({ ...calls, path: '/version' }), 'gitVersion') ?? '';
}

export function isInputError({ stderr }: HelmExit): boolean {
  return (
    classify({ stderr, killed: false, outage: false, leftPending: false, unavailableGroups: [] }) === 'input'
  );
}

/** Why Helm failed, fit for a log. */
export function reasonOf(upgrade: PreparedUpgrade, { stderr }: HelmExit, history?: History): string {
  const records = history ? [diffBaseOf(history), history.revisions.at(-1)] : [];
  return oneLine(upgrade.redact(finalError(stderr), records));
}

export function renderError(upgrade: PreparedUpgrade, exit: HelmExit, history?: History): BelayError {
  return new BelayError('InvalidValues', reasonOf(upgrade, exit, history), {
    object: describeRelease(upgrade.release),
    remedy: 'Mend the chart or its values.',
  });
}

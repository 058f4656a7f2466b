import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  BelayError,
  isJsonObject,
  listAt,
  objectAt,
  parseJson,
  sameJson,
  stringifyJson,
  textAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import type { CallOptions } from '@belay/kube';
import { lastGoodRevision } from '../diagnosis/diagnose.ts';
import { classify, finalError } from '../diagnosis/failure.ts';
import { censor, secretsOf } from '../helm/secrecy.ts';
import { passed } from '../helm/translate.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { describeRelease, readHistory, type History } from '../records/history.ts';
import { objectsIn } from '../records/manifest.ts';
import { hooksOf, isPending, manifestOf, statusOf, type Revision } from '../records/revision.ts';
import type { Exit } from '../watchdog-protocol.ts';

/** The flags that decide what an upgrade renders. */
export function inputFlags({ flags, version, values, chart }: PreparedUpgrade): string[] {
  return [...values.args, ...chart.args, ...passed(flags, version.major, 'render', 'upgrade', 'reuse')];
}

/** The record that Helm would write. Undefined when Helm will not say, as for a locked release. */
export async function rehearse(
  upgrade: PreparedUpgrade,
  history: History,
  { signal }: CallOptions,
): Promise<JsonObject | undefined> {
  const { helm, flags, release, chart } = upgrade;
  const dryRun = upgrade.version.takesLabels ? '--dry-run=server' : '--dry-run';
  const words = ['upgrade', '--install', dryRun, '--output=json', `--namespace=${release.namespace}`];
  const { status, stdout } = await helm.run(
    [...words, ...inputFlags(upgrade), ...passed(flags, upgrade.version.major, 'every')],
    [release.name, chart.path],
    { signal, env: { HELM_DRIVER: history.driver } },
  );
  // Helm may print notices of its own before the record.
  const record = status === 0 ? parseJson(/^\{.*/m.exec(stdout)?.[0] ?? 'null') : undefined;
  return isJsonObject(record) ? record : undefined;
}

/** What an upgrade renders against the cluster as it is now, even while the release is locked. */
export async function renderUpgrade(
  upgrade: PreparedUpgrade,
  calls: CallOptions = {},
): Promise<{ objects: JsonObject[]; hooks: JsonObject[] }> {
  const { helm, version, flags, values, release, chart } = upgrade;
  const history = await readHistory(upgrade.cluster, release, calls);
  const body = isPending(history.revisions.at(-1)) ? undefined : await rehearse(upgrade, history, calls);
  if (body) {
    const hooks = hooksOf({ body }).flatMap((hook) => objectsIn(hook.manifest));
    return { objects: objectsIn(manifestOf({ body })), hooks };
  }
  const live =
    version.major === 4
      ? ['--dry-run=server']
      : ['--validate', ...(version.takesLabels ? ['--dry-run=server'] : [])];
  const words = ['template', '--is-upgrade', ...live, `--namespace=${release.namespace}`, ...values.args];
  const exit = await helm.run(
    [...words, ...passed(flags, version.major, 'render')],
    [release.name, chart.path],
    calls,
  );
  if (exit.status !== 0) throw renderError(upgrade, exit, history);
  const isHook = (object: JsonObject): boolean =>
    textAt(object, 'metadata', 'annotations', 'helm.sh/hook') !== undefined;
  const all = objectsIn(exit.stdout);
  return { objects: all.filter((object) => !isHook(object)), hooks: all.filter(isHook) };
}

/** `helm template`: `lookup` finds nothing, and only built-in APIs seem to be there. */
export function renderOffline(
  { helm, version, flags, values, release, chart }: PreparedUpgrade,
  more: readonly string[],
  { signal }: CallOptions,
): Promise<Exit> {
  const words = ['template', '--no-hooks', `--namespace=${release.namespace}`];
  const inputs = [...more, ...chart.args, ...values.args, ...passed(flags, version.major, 'render')];
  return helm.run([...words, ...inputs], [release.name, chart.path], { signal });
}

/** Offline too, but for the cluster's version, and with the stored values where an upgrade would reuse them. */
export async function renderAsUpgrade(
  upgrade: PreparedUpgrade,
  history: History,
  calls: CallOptions,
  more: readonly string[] = [],
): Promise<Exit> {
  const base = diffBaseOf(history);
  const words = [...more, `--kube-version=${await kubernetesVersion(upgrade, calls)}`];
  if (base) words.push('--is-upgrade');
  if (base && mayReuseValues(upgrade)) {
    const stored = join(await upgrade.helm.scratch(), 'stored.json');
    await writeFile(stored, stringifyJson(objectAt(base.body, 'config') ?? {}), { mode: 0o600 });
    words.push(`--values=${stored}`);
  }
  return renderOffline(upgrade, words, calls);
}

function mayReuseValues({ flags, values }: PreparedUpgrade): boolean {
  const asked = flags.isOn('reuse-values') || flags.isOn('reset-then-reuse-values');
  return (asked || values.args.length === 0) && !flags.isOn('reset-values');
}

/** The revision that Helm would start from. */
export function diffBaseOf(history: History): Revision | undefined {
  const [newest, good] = [history.revisions.at(-1), lastGoodRevision(history)];
  if (statusOf(newest) === 'uninstalled') return undefined;
  return statusOf(good) === 'deployed' ? good : newest;
}

export async function kubernetesVersion({ cluster }: PreparedUpgrade, calls: CallOptions): Promise<string> {
  return textAt(await cluster.client.request({ ...calls, path: '/version' }), 'gitVersion') ?? '';
}

export function isInputError({ stderr }: Exit): boolean {
  return (
    classify({ stderr, killed: false, outage: false, leftPending: false, unavailableGroups: [] }) === 'input'
  );
}

export function renderError(upgrade: PreparedUpgrade, exit: Exit, history?: History): BelayError {
  const stored = history ? secretsOf([diffBaseOf(history), history.revisions.at(-1)], history) : [];
  const reason = censor(upgrade.conceal(finalError(exit.stderr)), stored);
  return new BelayError('InvalidValues', reason.replace(/\s*Use --debug[^]*/, ''), {
    object: describeRelease(upgrade.release),
    remedy: 'Mend the chart or its values.',
  });
}

/** Whether a deployed record is what an upgrade would write again. */
export function rendersTheSame(deployed: JsonObject | undefined, rehearsed: JsonObject | undefined): boolean {
  const essence = (record: JsonObject | undefined): Json => [
    textAt(record, 'manifest') ?? '',
    listAt(record, 'hooks').map((hook) => textAt(hook, 'manifest') ?? ''),
    objectAt(record, 'config') ?? {},
    ['name', 'version', 'appVersion'].map((field) => textAt(record, 'chart', 'metadata', field) ?? ''),
  ];
  return rehearsed !== undefined && sameJson(essence(deployed), essence(rehearsed));
}

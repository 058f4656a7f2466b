import {
  BelayError,
  isJsonObject,
  listAt,
  objectAt,
  parseJson,
  sameJson,
  textAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import type { CallOptions } from '@belay/kube';
import { classify, finalError } from '../diagnosis/failure.ts';
import { censor, secretsOf } from '../helm/secrecy.ts';
import { passed } from '../helm/translate.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { describeRelease, type History } from '../records/history.ts';
import type { Exit } from '../watchdog-protocol.ts';

/** The flags that decide what an upgrade renders. */
export function inputFlags({ flags, helm, values, chart }: PreparedUpgrade): string[] {
  return [...values.args, ...chart.args, ...passed(flags, helm.version.major, 'render', 'upgrade')];
}

/** The record that Helm would write. Undefined when Helm will not say, as for a locked release. */
export async function rehearse(
  upgrade: PreparedUpgrade,
  history: History,
  { signal }: CallOptions,
): Promise<JsonObject | undefined> {
  const { helm, flags, release, chart } = upgrade;
  const dryRun = helm.version.takesLabels ? '--dry-run=server' : '--dry-run';
  const words = ['upgrade', '--install', dryRun, '--output=json', `--namespace=${release.namespace}`];
  const { status, stdout } = await helm.run(
    [...words, ...inputFlags(upgrade), ...passed(flags, helm.version.major, 'every')],
    [release.name, chart.archive],
    { signal, env: { HELM_DRIVER: history.driver } },
  );
  // Helm may print notices of its own before the record.
  const record = status === 0 ? parseJson(/^\{.*/m.exec(stdout)?.[0] ?? 'null') : undefined;
  return isJsonObject(record) ? record : undefined;
}

/** Renders with no look at the cluster, so `lookup` finds nothing and only built-in APIs seem to be there. */
export async function renderOffline(
  upgrade: PreparedUpgrade,
  more: readonly string[],
  calls: CallOptions,
): Promise<Exit> {
  const { helm, flags, values, release, chart } = upgrade;
  const words = [
    'template',
    '--no-hooks',
    `--namespace=${release.namespace}`,
    `--kube-version=${await kubernetesVersion(upgrade, calls)}`,
  ];
  const inputs = [...more, ...values.args, ...passed(flags, helm.version.major, 'render')];
  return helm.run([...words, ...inputs], [release.name, chart.archive], calls);
}

export async function kubernetesVersion({ cluster }: PreparedUpgrade, calls: CallOptions): Promise<string> {
  return textAt(await cluster.client.request({ ...calls, path: '/version' }), 'gitVersion') ?? '';
}

export function isInputError({ stderr }: Exit): boolean {
  return (
    classify({ stderr, killed: false, outage: false, leftPending: false, unavailableGroups: [] }) === 'input'
  );
}

export function renderError(upgrade: PreparedUpgrade, history: History, exit: Exit): BelayError {
  const reason = censor(
    upgrade.conceal(finalError(exit.stderr)),
    secretsOf(history.revisions.slice(-1), history),
  );
  return new BelayError(
    isInputError(exit) ? 'InvalidValues' : 'HelmFailed',
    reason.replace(/\s*Use --debug[^]*/, ''),
    {
      object: describeRelease(history),
      remedy: 'Mend the chart or its values.',
    },
  );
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

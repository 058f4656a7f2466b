// Whether an upgrade would render what is deployed already.
import { sameJson, type Json } from '@belay/core';
import type { CallOptions } from '@belay/kube';
import { installOf } from '../helm/operation.ts';
import { dryRun, renderFromScratch, renderingOf } from '../helm/render.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import {
  differingFields,
  fieldsOf,
  generatedFields,
  isAnnotation,
  type FieldMap,
} from '../manifests/fields.ts';
import type { HelmExit } from '../process/watchdog-protocol.ts';
import type { History } from '../records/history.ts';
import { isInstall } from '../records/lineage.ts';
import type { ReleaseRecord, Revision } from '../records/revision.ts';

/** Helm copies labels to later revisions, so the value includes the number of the revision that it describes. */
const inputsLabel = 'belay/inputs';

/** The label that lets a later run know a revision by its inputs, where this Helm takes labels. */
export async function inputsLabelFor(
  upgrade: PreparedUpgrade,
  revision: number,
  calls: CallOptions,
): Promise<string | undefined> {
  const digest =
    upgrade.version.takesLabels && (await upgrade.digest(await upgrade.cluster.kubernetesVersion(calls)));
  return digest ? `${inputsLabel}=v2.${revision}.${digest}` : undefined;
}

/** Whether Belay wrote the revision from the same chart, values, flags and Kubernetes version. */
export async function hasInputs(
  revision: Revision,
  upgrade: PreparedUpgrade,
  calls: CallOptions,
): Promise<boolean> {
  const label = await inputsLabelFor(upgrade, revision.number, calls);
  return label === `${inputsLabel}=${revision.labels[inputsLabel]}`;
}

/**
 * The deployed revision, if the upgrade would render it again. The same inputs count, even if the chart makes a
 * new random password each time; so does the same rendering, whoever wrote the release.
 */
export async function unchangedRevision(
  upgrade: PreparedUpgrade,
  history: History,
  calls: CallOptions,
): Promise<Revision | undefined> {
  const newest = history.revisions.at(-1);
  if (newest === undefined || newest.status !== 'deployed') return undefined;
  const same = (await hasInputs(newest, upgrade, calls))
    ? !(await upgrade.dependsOnCluster()) || (await lookupsUnchanged(upgrade, history, newest, calls))
    : rendersTheSame(newest, await dryRun(upgrade, history, calls));
  return same ? newest : undefined;
}

function rendersTheSame(deployed: ReleaseRecord, fresh: ReleaseRecord | HelmExit): boolean {
  const comparable = ({ manifest, hooks, values, fields }: ReleaseRecord): Json => {
    const { name = '', version = '', appVersion = '' } = fields.chart?.metadata ?? {};
    return [manifest, hooks.map((hook) => hook.manifest), values, name, version, appVersion];
  };
  return 'body' in fresh && sameJson(comparable(deployed), comparable(fresh));
}

/** Whether `lookup` and `.Capabilities` lead to the same objects as they did, leaving aside what is random. */
async function lookupsUnchanged(
  upgrade: PreparedUpgrade,
  history: History,
  deployed: Revision,
  calls: CallOptions,
): Promise<boolean> {
  const operation = isInstall(deployed) ? await installOf(upgrade, deployed.values) : undefined;
  const numbered = !operation && (await upgrade.mentions(/\.Revision\b/));
  const next = new RegExp(`(?<!\\d)${deployed.number + 1}(?!\\d)`, 'g');
  const renumber = (text: string): string => (numbered ? text.replace(next, String(deployed.number)) : text);
  const fields = (record: ReleaseRecord | HelmExit): FieldMap =>
    'body' in record ? fieldsOf(record, history.namespace, renumber) : new Map();
  const online = async (): Promise<FieldMap> => fields(await dryRun(upgrade, history, calls, operation));
  const offline = async (): Promise<FieldMap> =>
    fields(renderingOf(await renderFromScratch(upgrade, deployed, calls)));

  const [stored, fresh] = [fields(deployed), await online()];
  if (differingFields(stored, fresh, fresh).size === 0) return true;
  const differing = differingFields(stored, fresh, await online());
  if (![...differing.values()].every(isAnnotation)) return false;
  // A checksum of a password is random too, until `lookup` finds that password.
  const random = differing.size === 0 ? new Set() : generatedFields(await offline(), await offline());
  return [...differing.keys()].every((key) => random.has(key));
}

// Whether an upgrade would render what is deployed already.
import { sameJson, type Json } from '@belay/core';
import type { CallOptions } from '@belay/kube';
import { installOf } from '../helm/operation.ts';
import { quickDryRun, renderFromScratch, renderingOf } from '../helm/render.ts';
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
 * The deployed revision, if the upgrade would render it again. The same inputs count, whoever wrote the release, even
 * if the chart makes a new random password each time. `render` is Helm's dry run, for a caller that needs it too.
 */
export async function unchangedRevision(
  upgrade: PreparedUpgrade,
  history: History,
  calls: CallOptions,
  render = (): Promise<ReleaseRecord | HelmExit> => quickDryRun(upgrade, history, calls),
): Promise<Revision | undefined> {
  const newest = history.revisions.at(-1);
  if (newest === undefined || newest.status !== 'deployed') return undefined;
  const isLabelled = await hasInputs(newest, upgrade, calls);
  if (isLabelled && !(await upgrade.dependsOnCluster())) return newest;
  const fresh = await render();
  const isSameIn = (part: (record: ReleaseRecord) => Json): boolean =>
    'body' in fresh && sameJson(part(newest), part(fresh));
  if (!isLabelled && !isSameIn(valuesAndVersion)) return undefined;
  if (isSameIn(({ manifest, hooks }) => [manifest, hooks.map((hook) => hook.manifest)])) return newest;
  if (!isLabelled && !isSameIn((record) => record.chartTexts('templates').toSorted())) return undefined;
  return (await lookupsUnchanged(upgrade, history, { deployed: newest, asUpgrade: fresh }, calls))
    ? newest
    : undefined;
}

function valuesAndVersion({ values, fields }: ReleaseRecord): Json {
  const { name = '', version = '', appVersion = '' } = fields.chart?.metadata ?? {};
  return [values, name, version, appVersion];
}

/** Flux adds these labels to every object, and a skipped upgrade leaves them. */
const fluxLabel = /^helm\.toolkit\.fluxcd\.io\/name(space)?$/;

/** Whether `lookup` and `.Capabilities` lead to the same objects as they did, leaving aside what is random. */
async function lookupsUnchanged(
  upgrade: PreparedUpgrade,
  history: History,
  { deployed, asUpgrade }: { readonly deployed: Revision; readonly asUpgrade: ReleaseRecord | HelmExit },
  calls: CallOptions,
): Promise<boolean> {
  const operation = isInstall(deployed) ? await installOf(upgrade, deployed.values) : undefined;
  const numbered = !operation && (await upgrade.mentions(/\.Revision\b/));
  const next = new RegExp(`(?<!\\d)${deployed.number + 1}(?!\\d)`, 'g');
  const renumber = (text: string): string => (numbered ? text.replace(next, String(deployed.number)) : text);
  const fields = (record: ReleaseRecord | HelmExit): FieldMap =>
    'body' in record ? fieldsOf(record, history.namespace, renumber) : new Map();
  const online = async (): Promise<FieldMap> => fields(await quickDryRun(upgrade, history, calls, operation));
  const offline = async (): Promise<FieldMap> =>
    fields(renderingOf(await renderFromScratch(upgrade, deployed, calls)));

  const stored = new Map([...fields(deployed)].filter(([, { path }]) => !fluxLabel.test(path.at(-1) ?? '')));
  const matches = (fresh: FieldMap): boolean => differingFields(stored, fresh, fresh).size === 0;
  if (!numbered && matches(fields(asUpgrade))) return true;
  const fresh = operation ? await online() : fields(asUpgrade);
  if (matches(fresh)) return true;
  const differing = differingFields(stored, fresh, await online());
  if (![...differing.values()].every(isAnnotation)) return false;
  // A checksum of a password is random too, until `lookup` finds that password.
  const random = differing.size === 0 ? new Set() : generatedFields(await offline(), await offline());
  return [...differing.keys()].every((key) => random.has(key));
}

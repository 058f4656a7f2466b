import {
  BelayError,
  metadataOf,
  objectAt,
  textAt,
  textsIn,
  type ErrorCode,
  type JsonObject,
} from '@belay/core';
import type { CallOptions } from '@belay/kube';
import { earlierRevisions, findLeftovers, isUnreadable } from '../cleanup/leftovers.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import { storedElsewhere } from '../diagnosis/controllers.ts';
import { finalError, isRenderError, knownCause } from '../helm/failure.ts';
import { dryRun, reasonOf, renderError, renderFromScratch } from '../helm/render.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { crdsOf, differingCrdsOrWarn, type DifferingCrd } from '../live/crds.ts';
import { findDrift, type Drift } from '../live/drift.ts';
import type { RequestScope } from '../live/objects.ts';
import { identityOf } from '../manifests/manifest.ts';
import { asStored } from '../manifests/resemblance.ts';
import type { HelmExit } from '../process/watchdog-protocol.ts';
import { objectsOf } from '../records/contents.ts';
import { readHistory, releaseError, type History } from '../records/history.ts';
import { diffBaseOf } from '../records/lineage.ts';
import type { ReleaseRecord } from '../records/revision.ts';
import { withRotatedValues } from '../rotation/keep-values.ts';
import type { Change, SecretHints } from './changes.ts';
import { lookedUpSecrets } from './looked-up-secrets.ts';
import { checkInputs } from './preflight.ts';
import {
  findPendingDependency,
  missingKinds,
  providedBy,
  provides,
  type ProvidedObject,
} from './provided.ts';
import { unchangedRevision } from './unchanged.ts';

export interface PreviewOptions extends Pick<CallOptions, 'signal' | 'onWarning'> {
  readonly skipIfCurrent?: boolean | undefined;
  readonly crds?: 'create' | 'apply' | undefined;
  /** Give the chart's notes too. They may hold passwords. */
  readonly notes?: boolean | undefined;
  /** What the upgrades before this one will provide. Helm missing one of these is no failure. */
  readonly earlier?: readonly ProvidedObject[] | undefined;
}

export interface Preview {
  readonly action: 'install' | 'upgrade' | 'skip';
  /** Against the manifest that Helm would start from; for an object that has drifted, against the live one. */
  readonly changes: readonly Change[];
  readonly provides: readonly ProvidedObject[];
  readonly notes?: string | undefined;
}

/** What an upgrade would change. Writes nothing. Rejects whenever Helm's own dry run against the cluster fails. */
export async function previewUpgrade(given: PreparedUpgrade, options: PreviewOptions = {}): Promise<Preview> {
  const { cluster, release } = given;
  const calls = { signal: options.signal, onWarning: options.onWarning };
  const { namespace } = release;
  const scope = { client: cluster.client, namespace, calls };
  const history = await readHistory(cluster, release, calls);
  const elsewhere = storedElsewhere(history);
  if (elsewhere) throw releaseError(release, 'ReleaseStuck', elsewhere.reason, elsewhere.remedy);
  const { upgrade } = await withRotatedValues(given, calls, history);

  const base = diffBaseOf(history);
  const same = options.skipIfCurrent ? await unchangedRevision(upgrade, history, calls) : undefined;
  const drift = same ? await findDrift(scope, same) : [];
  const action = same && drift.length === 0 ? 'skip' : base ? 'upgrade' : 'install';
  const rendered = same && action === 'skip' ? same : await render(upgrade, history, scope, options);
  if (rendered === undefined) return { action, changes: [], provides: [] };

  // Helm creates CRDs on install, and Helm 4 then also applies those that are there.
  const isApplied = ({ state }: DifferingCrd): boolean =>
    options.crds === 'apply' || (base === undefined && (state !== 'changed' || upgrade.version.major === 4));
  const crds = await differingCrdsOrWarn(upgrade, calls);
  const fromScratch = (): Promise<HelmExit> => renderFromScratch(upgrade, rendered, calls);
  const earlier = earlierRevisions(history);
  const search = findLeftovers(scope, history, earlier, { final: rendered, isNew: false, fromScratch });
  const leftovers = await search.catch((error: unknown) => {
    if (!isUnreadable(error)) throw error;
    calls.onWarning?.(`what failed revisions left is not shown: ${BelayError.from(error).reason}`);
    return [];
  });
  const before = [
    ...objectsOf(base),
    ...leftovers
      .filter(({ origin, spared }) => origin === 'failed' && !spared)
      .map(({ declared }) => declared),
    ...crds.flatMap(({ live }) => (live ? [specOf(live)] : [])),
  ];
  const after = [...objectsOf(rendered), ...crds.map(({ applied }) => specOf(applied))];
  const values = [...upgrade.values.texts, ...textsIn(base?.values), ...textsIn(rendered.values)];
  const [from, to] = withDrift(before, after, drift, namespace);
  const secrets = await lookedUpSecrets(upgrade, scope);
  const changes = await changesBetween(from, to, namespace, { values, secrets });

  const ignoredCrds = crds.filter((crd) => !isApplied(crd));
  const unapplied = new Set(ignoredCrds.map(({ wanted }) => identityOf(wanted, namespace)));
  const changed = new Set(changes.map(({ object }) => object).filter((object) => !unapplied.has(object)));
  return {
    action,
    changes: changes.map((each) => (unapplied.has(each.object) ? { ...each, action: 'ignore' } : each)),
    provides: after.filter((object) => changed.has(identityOf(object, namespace))).map(providedBy),
    ...(options.notes && { notes: rendered.notes }),
  };
}

/** Undefined for a chart that renders only once an earlier component has run. */
async function render(
  upgrade: PreparedUpgrade,
  history: History,
  scope: RequestScope,
  options: PreviewOptions,
): Promise<ReleaseRecord | undefined> {
  const result = await dryRun(upgrade, history, scope.calls);
  if ('body' in result) return result;
  await checkInputs(upgrade, scope.calls);
  const missing = missingKinds(finalError(result.stderr));
  const own = missing.length > 0 ? (await crdsOf(upgrade, scope.calls)).map(providedBy) : [];
  const earlier = [...(options.earlier ?? []), ...(options.crds === 'apply' ? own : [])];
  const dependency = await findPendingDependency({ upgrade, history, scope, earlier }, result);
  if (dependency === undefined) {
    const isOwn = missing.length > 0 && missing.every((api) => provides(own, api));
    throw dryRunError(upgrade, history, result, isOwn);
  }
  const outcome = dependency.rendered ? 'it was rendered without the cluster' : 'it is not checked';
  scope.calls.onWarning?.(
    `Helm cannot rehearse this until the plan has supplied ${dependency.awaited}, so ${outcome}`,
  );
  return dependency.rendered;
}

function dryRunError(
  upgrade: PreparedUpgrade,
  history: History,
  exit: HelmExit,
  lacksOwnCrds: boolean,
): BelayError {
  const error = finalError(exit.stderr);
  if (isRenderError(error)) return renderError(upgrade, exit, history);
  const reason = `Helm's dry run failed: ${reasonOf(upgrade, exit, history)}`;
  const fail = (code: ErrorCode, remedy: string): BelayError => releaseError(history, code, reason, remedy);
  const recover = commandsFor(history).belay('recover', history.name);
  if (history.revisions.at(-1)?.isPending)
    return fail('Busy', `A real upgrade unlocks it once its writer is dead. To do only that: ${recover}`);
  if (lacksOwnCrds)
    return fail(
      'HelmFailed',
      "The CRD is in the chart's crds/, which only a real install creates. Create it first, or use a plan with 'crds: apply'.",
    );
  return fail('HelmFailed', knownCause(error, history)?.remedy ?? 'Mend the cause; nothing was changed.');
}

function specOf({ apiVersion, kind, metadata, spec }: JsonObject): JsonObject {
  return { apiVersion, kind, metadata: { name: textAt(metadata, 'name') }, spec };
}

/** Each object that has drifted is compared as it is with what it would become. */
function withDrift(
  before: readonly JsonObject[],
  after: readonly JsonObject[],
  drift: readonly Drift[],
  namespace: string,
): [JsonObject[], JsonObject[]] {
  const drifted = new Set(drift.map(({ identity }) => identity));
  const others = (objects: readonly JsonObject[]): JsonObject[] =>
    objects.filter((object) => !drifted.has(identityOf(object, namespace)));
  const shown = (object: JsonObject, declared: JsonObject): JsonObject => {
    const stored = asStored(object);
    const { name, namespace: own } = metadataOf(declared);
    return { ...stored, metadata: { ...objectAt(stored.metadata), name, namespace: own } };
  };
  const live = drift.flatMap(({ found }) => (found ? [shown(found.live, found.declared)] : []));
  const restored = drift.map(({ found, repaired }) => (found ? shown(repaired, found.declared) : repaired));
  return [others(before).concat(live), others(after).concat(restored)];
}

/** The objects that differ, with secrets hidden. */
export async function changesBetween(
  before: readonly JsonObject[],
  after: readonly JsonObject[],
  namespace: string,
  known: SecretHints = {},
): Promise<Change[]> {
  // On demand, since no upgrade should wait for a YAML writer to load.
  return (await import('./changes.ts')).changesBetween(before, after, namespace, known);
}

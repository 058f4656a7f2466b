// What a dry run and a diff both have to know of an upgrade.
import {
  BelayError,
  textAt,
  textsIn,
  valueAt,
  type ErrorCode,
  type FieldPath,
  type JsonObject,
} from '@belay/core';
import type { CallOptions } from '@belay/kube';
import { earlierRevisions, findLeftovers, isUnreadable, type Leftover } from '../cleanup/leftovers.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import { storedElsewhere } from '../diagnosis/controllers.ts';
import { finalError, isRenderError, knownCause } from '../helm/failure.ts';
import { dryRun, quickDryRun, reasonOf, renderError, renderFromScratch } from '../helm/render.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { crdsOf, differingCrdsOrWarn, type DifferingCrd } from '../live/crds.ts';
import { findDrift, type Drift } from '../live/drift.ts';
import type { RequestScope } from '../live/objects.ts';
import { leavesOf } from '../manifests/tree.ts';
import type { HelmExit } from '../process/watchdog-protocol.ts';
import { readHistory, releaseError, type History } from '../records/history.ts';
import { diffBaseOf } from '../records/lineage.ts';
import type { ReleaseRecord, Revision } from '../records/revision.ts';
import { withRotatedValues } from '../rotation/keep-values.ts';
import type { SecretHints } from './changes.ts';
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

export interface RehearsalOptions extends Pick<CallOptions, 'signal' | 'onWarning'> {
  readonly skipIfCurrent?: boolean | undefined;
  readonly crds?: 'create' | 'apply' | undefined;
  /** What the upgrades before this one will provide. Helm missing one of these is no failure. */
  readonly earlier?: (() => Promise<readonly ProvidedObject[]>) | undefined;
}

export interface CrdChange {
  /** Undefined for a CRD that the cluster lacks. */
  readonly from: JsonObject | undefined;
  readonly to: JsonObject;
  readonly isApplied: boolean;
}

export interface Rehearsal {
  readonly upgrade: PreparedUpgrade;
  readonly history: History;
  readonly scope: RequestScope;
  readonly action: 'install' | 'upgrade' | 'skip';
  /** The revision that Helm starts from. */
  readonly base: Revision | undefined;
  /** Undefined for a chart that renders only once an earlier component has run. */
  readonly rendered: ReleaseRecord | undefined;
  /** Known only if the upgrade would render `base` again, and could be skipped. */
  readonly drift: readonly Drift[] | undefined;
  /** The CRDs in `crds/` that differ from the cluster's. */
  readonly crds: readonly CrdChange[];
  /** What failed revisions left, and the upgrade would delete. */
  readonly leftovers: readonly Leftover[];
}

/** Writes nothing. Without `validates`, Helm does not check the objects against the cluster's schemas. */
export async function rehearse(
  given: PreparedUpgrade,
  options: RehearsalOptions,
  { validates }: { readonly validates: boolean },
): Promise<Rehearsal> {
  const { cluster, release } = given;
  const calls = { signal: options.signal, onWarning: options.onWarning };
  const scope = { client: cluster.client, namespace: release.namespace, calls };
  const history = await readHistory(cluster, release, calls);
  const elsewhere = storedElsewhere(history);
  if (elsewhere) throw releaseError(release, 'ReleaseStuck', elsewhere.reason, elsewhere.remedy);
  const { upgrade } = await withRotatedValues(given, calls, history);
  let started: Promise<ReleaseRecord | HelmExit> | undefined;
  const fresh = (): Promise<ReleaseRecord | HelmExit> =>
    (started ??= (validates ? dryRun : quickDryRun)(upgrade, history, calls));

  const base = diffBaseOf(history);
  const same = options.skipIfCurrent ? await unchangedRevision(upgrade, history, calls, fresh) : undefined;
  const drift = same && (await findDrift(scope, same));
  const action = drift?.length === 0 ? 'skip' : base ? 'upgrade' : 'install';
  const rendered =
    action === 'skip' ? same : await accept({ upgrade, history, scope }, options, await fresh());
  const known = { upgrade, history, scope, action, base, rendered, drift } as const;
  if (rendered === undefined) return { ...known, crds: [], leftovers: [] };

  // Helm creates CRDs on install, and Helm 4 then also applies those that are there.
  const isApplied = ({ state }: DifferingCrd): boolean =>
    options.crds === 'apply' || (base === undefined && (state !== 'changed' || upgrade.version.major === 4));
  const crds = (await differingCrdsOrWarn(upgrade, calls)).map((crd) => ({
    from: crd.live && specOf(crd.live),
    to: specOf(crd.applied),
    isApplied: isApplied(crd),
  }));
  const fromScratch = (): Promise<HelmExit> => renderFromScratch(upgrade, rendered, calls);
  const earlier = earlierRevisions(history);
  const search = findLeftovers(scope, history, earlier, { final: rendered, isNew: false, fromScratch });
  const leftovers = await search.catch((error: unknown) => {
    if (!isUnreadable(error)) throw error;
    calls.onWarning?.(`what failed revisions left is not shown: ${BelayError.from(error).reason}`);
    return [];
  });
  return {
    ...known,
    crds,
    leftovers: leftovers.filter(({ origin, spared }) => origin === 'failed' && !spared),
  };
}

/** What a diff has to hide, besides the release's own Secrets. */
export async function secretHintsOf({
  upgrade,
  scope,
  base,
  rendered,
}: Rehearsal): Promise<Required<SecretHints>> {
  const values = [...upgrade.values.texts, ...textsIn(base?.values), ...textsIn(rendered?.values)];
  const { secretValues } = upgrade.values;
  // A stored value may have been secret too, if a secret one replaces it or nothing does.
  const mayHaveBeenSecret = (path: FieldPath): boolean =>
    valueAt(rendered?.values, ...path) === undefined ||
    secretValues.some((now) => valueAt(now, ...path) !== undefined);
  const stored =
    secretValues.length > 0 ? leavesOf(base?.values ?? {}).filter(([, path]) => mayHaveBeenSecret(path)) : [];
  const given = [...secretValues.flatMap(leavesOf), ...stored].map(([leaf]) => String(leaf));
  const stringData = Object.fromEntries(given.entries());
  const secrets = await lookedUpSecrets(upgrade, scope);
  return { values, secrets: [...secrets, { apiVersion: 'v1', kind: 'Secret', stringData }] };
}

/** What Helm's dry run rendered. Undefined for a chart that renders only once an earlier component has run. */
async function accept(
  { upgrade, history, scope }: Pick<Rehearsal, 'upgrade' | 'history' | 'scope'>,
  options: RehearsalOptions,
  result: ReleaseRecord | HelmExit,
): Promise<ReleaseRecord | undefined> {
  if ('body' in result) return result;
  await checkInputs(upgrade, scope.calls);
  const missing = missingKinds(finalError(result.stderr));
  const own = missing.length > 0 ? (await crdsOf(upgrade, scope.calls)).map(providedBy) : [];
  const earlier = [...((await options.earlier?.()) ?? []), ...(options.crds === 'apply' ? own : [])];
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
  return fail('HelmFailed', knownCause(error, history)?.remedy ?? 'Fix the cause; nothing was changed.');
}

function specOf({ apiVersion, kind, metadata, spec }: JsonObject): JsonObject {
  return { apiVersion, kind, metadata: { name: textAt(metadata, 'name') }, spec };
}

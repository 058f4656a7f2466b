// What has to happen before Helm runs over a revision that failed or was cut off.
import { metadataOf, type BelayError, type JsonObject } from '@belay/core';
import { applyCrds } from '../actions/apply-crds.ts';
import { undoStaleFieldsEarly } from '../actions/undo-stale-fields.ts';
import { holdingData } from '../cleanup/data-guard.ts';
import { holdsGeneratedValue } from '../cleanup/in-use.ts';
import { watchForOutage } from '../cluster/api-server.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import { lastGoodRevision } from '../diagnosis/diagnose.ts';
import { isThisRun } from '../diagnosis/writer.ts';
import type { HelmOperation } from '../helm/operation.ts';
import { dryRun } from '../helm/render.ts';
import { findLive, helmWouldDelete, type LiveObject } from '../live/objects.ts';
import { fieldsOf, generatedFields, isAnnotation, type ManifestField } from '../manifests/fields.ts';
import { apiOf, identityOf } from '../manifests/manifest.ts';
import { hasInputs } from '../preview/unchanged.ts';
import { releaseError, type History } from '../records/history.ts';
import { diffBaseOf, neverWorked, unfinishedRevisions } from '../records/lineage.ts';
import type { ReleaseRecord, Revision } from '../records/revision.ts';
import type { HelmFailure } from '../session/outcome.ts';
import type { ReleaseSession } from '../session/release-session.ts';
import { failureOf } from '../session/run-helm.ts';
import type { UpgradeSession } from '../session/upgrade-session.ts';
import { hooksToOmit } from './completed-hooks.ts';
import { isUnaffected } from './dependencies.ts';
import { decideGenerated, fieldsAtRisk, type GeneratedValuesDecision } from './generated.ts';

export interface AttemptPlan {
  readonly operation: HelmOperation;
  /** What holds data, and Helm would delete although only an unfinished revision has it. */
  readonly toProtect?: readonly LiveObject[];
  /** What the operation prints, if its chart is a pre-rendered one. */
  readonly amended?: ReleaseRecord;
}

/** A retry gets a dry run first, so that it neither undoes what earlier attempts made live nor fails on what they left. */
export async function planAttempt(
  session: UpgradeSession,
  history: History,
  operation: HelmOperation,
): Promise<AttemptPlan | HelmFailure> {
  const { upgrade } = session;
  const { verb } = operation;
  if (unfinishedRevisions(history).length === 0) return { operation };
  // The dry run of an older Helm looks nothing up, and so says little about such a chart.
  if (!upgrade.version.takesLabels && (await upgrade.mentions(/\blookup\b/))) return { operation };
  const fresh = await render(session, history, operation);
  if ('failure' in fresh) return fresh;
  const generated = await checkGenerated(session, history, operation, fresh);
  if ('failure' in generated) return generated;
  if (generated.kind === 'stop') throw wouldReplace(history, generated.secrets);

  const base = diffBaseOf(history);
  if (!session.options.keepLeftovers)
    await undoStaleFieldsEarly(session, history, { next: fresh, base, hookEvent: `pre-${verb}` });
  const toProtect = base && neverWorked(base) ? await dataOnlyIn(session, history, base, fresh) : [];
  // On demand, since no upgrade should wait for a YAML writer to load.
  const { withFieldValues, withRenderedChart } = await import('./rendered-chart.ts');
  const amended =
    generated.kind === 'keep' ? withFieldValues(fresh, history.namespace, generated.values) : fresh;
  const omittedHooks = await hooksToOmit(session, history, amended, verb);
  // Otherwise a client-side install leaves each custom resource that exists as it is. The dry run has checked
  // that they are the release's own.
  const adopt = verb === 'install' && upgrade.version.mergesAdopted ? ['--take-ownership'] : [];
  const adopting = (plain: HelmOperation): HelmOperation => ({ ...plain, flags: [...plain.flags, ...adopt] });
  if (generated.kind === 'render' && omittedHooks.size === 0)
    return { operation: adopting(operation), toProtect };

  if (generated.kind === 'keep') session.say('keeping the values that an earlier attempt generated');
  if (verb === 'install') await applyCrds(session, { onlyMissing: true });
  const preRendered = await withRenderedChart(upgrade, operation, amended, omittedHooks);
  return { operation: adopting(preRendered), toProtect, amended };
}

async function render(
  session: UpgradeSession,
  history: History,
  operation: HelmOperation,
  crdsCreated = false,
): Promise<ReleaseRecord | HelmFailure> {
  const { upgrade } = session;
  const rendering = dryRun(upgrade, history, session.signals, operation);
  const run = await watchForOutage(upgrade.cluster.client, rendering);
  if ('body' in run.result) return run.result;
  // A real install creates the chart's CRDs first, and a dry run does not.
  if (operation.verb === 'install' && !crdsCreated && /no matches for kind/.test(run.result.stderr)) {
    await applyCrds(session, { onlyMissing: true });
    return render(session, history, operation, true);
  }
  const outage = (await session.untilServerReady()) || run.outage;
  return failureOf(session, run.result, { history, outage, upgrade, records: history.revisions.slice(-1) });
}

/** Gathers what `decideGenerated` needs. A second dry run shows which fields are generated: they differ each time. */
async function checkGenerated(
  session: UpgradeSession,
  history: History,
  operation: HelmOperation,
  rendered: ReleaseRecord,
): Promise<GeneratedValuesDecision | HelmFailure> {
  const { namespace } = history;
  const unfinished = await Promise.all(
    unfinishedRevisions(history).map(async (revision) => ({
      revision,
      fields: fieldsOf(revision, namespace),
      sameInputs:
        isThisRun(revision, session.writer) ||
        (await session.request(({ calls }) => hasInputs(revision, session.upgrade, calls))),
    })),
  );
  const fresh = fieldsOf(rendered, namespace);
  const deployed = operation.verb === 'install' ? undefined : lastGoodRevision(history);
  const atRisk = fieldsAtRisk(fresh, unfinished, fieldsOf(deployed, namespace));
  if (atRisk.size === 0) return { kind: 'render' };

  const second = await render(session, history, operation);
  if ('failure' in second) return second;
  const generated = generatedFields(fresh, fieldsOf(second, namespace));
  const live = new Map<string, JsonObject>();
  const read = new Map<JsonObject, LiveObject | undefined>();
  for (const [key, { object }] of atRisk) {
    if (!generated.has(key)) continue;
    if (!read.has(object)) read.set(object, await session.request((scope) => findLive(scope, object)));
    const found = read.get(object);
    if (found) live.set(key, found.live);
  }
  const random = [...fresh].filter(([key, field]) => generated.has(key) && !isAnnotation(field));
  const kinds = new Set(random.map(([, { object }]) => apiOf(object).kind));
  const sources = unfinished.map(({ revision, fields, sameInputs }) => ({
    fields,
    sameInputs: sameInputs || isUnaffected(kinds, revision, rendered),
  }));
  return decideGenerated({ fresh, unfinished: sources }, generated, live);
}

function wouldReplace(history: History, secrets: readonly ManifestField[]): BelayError {
  const objects = [...new Set(secrets.map(({ object }) => object))];
  const keysOf = (secret: JsonObject): string =>
    secrets.flatMap(({ object, path }) => (object === secret ? (path[1] ?? []) : [])).join(', ');
  const named = objects.map((secret) => `${identityOf(secret, history.namespace)} (${keysOf(secret)})`);
  const deletions = objects.map((secret) => {
    const { name = '', namespace } = metadataOf(secret);
    return commandsFor(history).kubectl('delete', 'secret', name, '-n', namespace || history.namespace);
  });
  const reason = `an earlier attempt generated what ${named.join(' and ')} holds. With the inputs changed, the chart would replace that, and a volume may already depend on it`;
  const remedy = `If nothing depends on the old value, let the chart make a new one: ${deletions.join(' && ')}. Otherwise, give the chart that value`;
  return releaseError(history, 'ReleaseStuck', reason, remedy);
}

/** With no deployed revision, Helm compares with the failed one, and deletes what only that has. */
function dataOnlyIn(
  session: ReleaseSession,
  history: History,
  failed: Revision,
  fresh: ReleaseRecord,
): Promise<LiveObject[]> {
  const others = `${fresh.manifest}\n---\n${lastGoodRevision(history)?.manifest ?? ''}`;
  return session.request(async (scope) => {
    const toDelete = await helmWouldDelete(scope, failed.manifest, others);
    const passwords = toDelete.filter(({ live }) => holdsGeneratedValue(live, failed));
    return [...(await holdingData(scope, toDelete)), ...passwords];
  });
}

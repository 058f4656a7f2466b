// What has to happen before Helm runs over a revision that failed or was cut off.
import { listAt, objectAt, textAt, type Json, type JsonObject } from '@belay/core';
import { removeStaleFields } from '../actions/clean-up.ts';
import { holdingData } from '../cleanup/data.ts';
import { holdsGeneratedValue } from '../cleanup/in-use.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import { lastGoodRevision } from '../diagnosis/diagnose.ts';
import { isThisRun } from '../diagnosis/writer.ts';
import type { HelmOperation } from '../helm/operation.ts';
import { chartMentions } from '../inputs/chart-sources.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { hasInputs } from '../preview/unchanged.ts';
import { dryRun } from '../helm/render.ts';
import { fieldsOf, generatedFields, isAnnotation, type Field } from '../manifests/fields.ts';
import type { History } from '../records/history.ts';
import { diffBaseOf, neverWorked, unfinishedRevisions } from '../records/lineage.ts';
import { apiOf, identityOf } from '../manifests/manifest.ts';
import { manifestOf, type Rendered, type Revision } from '../records/revision.ts';
import { findLive, onlyIn, type LiveObject } from '../live/objects.ts';
import { failureOf, type HelmSuccess, type HelmFailure } from '../session/run-helm.ts';
import { applyCrds } from '../actions/namespace.ts';
import type { ReleaseSession } from '../session/release-session.ts';
import { edit } from '../actions/unlock.ts';
import { isUnaffected } from './dependencies.ts';
import { fieldsAtRisk, decideGenerated, type GeneratedValuesDecision } from './generated.ts';
import { hooksToOmit } from './completed-hooks.ts';

export interface Retry {
  readonly operation: HelmOperation;
  /** What holds data, and Helm would delete although only an unfinished revision has it. */
  readonly toProtect: readonly LiveObject[];
  /** What the operation prints, if its chart is not the real one. */
  readonly amended?: Rendered;
}

interface Context {
  readonly session: ReleaseSession;
  readonly upgrade: PreparedUpgrade;
  readonly history: History;
  readonly operation: HelmOperation;
  readonly cleansUp: boolean;
}

/** Rehearses the attempt, so that it neither undoes what earlier ones made live nor trips over what they left. */
export async function prepareRetry(context: Context): Promise<Retry | HelmFailure> {
  const { session, upgrade, history, operation } = context;
  // The dry run of an older Helm looks nothing up, and so says little about such a chart.
  if (!upgrade.version.takesLabels && (await chartMentions(upgrade, /\blookup\b/)))
    return { operation, toProtect: [] };
  const fresh = await rehearsal(context);
  if ('failure' in fresh) return fresh;
  const verdict = await judge(context, fresh);
  if ('failure' in verdict) return verdict;
  if (verdict.kind === 'stop') throw wouldReplace(context, verdict.secrets);

  if (context.cleansUp)
    await removeStaleFields(session, history, {
      next: fresh,
      base: diffBaseOf(history),
      hookEvent: `pre-${operation.verb}`,
    });
  const toProtect = await findEndangered(context, fresh);
  // On demand, since no upgrade should wait for a YAML writer to load.
  const { withFieldValues, withRenderedChart } = await import('./rendered-chart.ts');
  const amended = verdict.kind === 'keep' ? withFieldValues(fresh, history.namespace, verdict.values) : fresh;
  const omittedHooks = await hooksToOmit(session, history, amended, operation.verb);
  // Otherwise a client-side install leaves each custom resource that exists as it is. The rehearsal has seen to
  // it that they are the release's own.
  const adopting = (base: HelmOperation): HelmOperation =>
    base.verb === 'install' && upgrade.version.mergesAdopted
      ? { ...base, flags: [...base.flags, '--take-ownership'] }
      : base;
  if (verdict.kind === 'render' && omittedHooks.size === 0)
    return { operation: adopting(operation), toProtect };

  if (verdict.kind === 'keep') session.patience.say('keeping the values that an earlier attempt generated');
  if (operation.verb === 'install') await applyCrds(session, upgrade, { onlyMissing: true });
  return {
    operation: adopting(await withRenderedChart(upgrade, operation, amended, omittedHooks)),
    toProtect,
    amended,
  };
}

/** Makes the record of a rendered chart what the real chart's would be, with every hook for later operations. */
export async function restoreRecord(
  session: ReleaseSession,
  { history, revision }: HelmSuccess,
  { body }: Rendered,
): Promise<Revision> {
  const nameOf = (hook: Json): string => `${textAt(hook, 'kind')} ${textAt(hook, 'name')}`;
  const runs = new Map(
    listAt(revision.body, 'hooks').map((hook) => [nameOf(hook), objectAt(hook, 'last_run')]),
  );
  const hooks = listAt(body, 'hooks').map((hook) => ({
    ...objectAt(hook),
    last_run: runs.get(nameOf(hook)) ?? objectAt(hook, 'last_run'),
  }));
  const restored = { ...revision.body, chart: body?.chart, manifest: body?.manifest, hooks };
  await edit(session, history, { revision, body: restored });
  return { number: revision.number, stored: revision.stored, body: restored };
}

async function rehearsal(context: Context, crdsCreated = false): Promise<Rendered | HelmFailure> {
  const { session, upgrade, history, operation } = context;
  const run = await session.cluster.server.during(dryRun(upgrade, history, session.signals, operation));
  if ('body' in run.result) return run.result;
  // A real install creates the chart's CRDs first, and a dry run does not.
  if (operation.verb === 'install' && !crdsCreated && /no matches for kind/.test(run.result.stderr)) {
    await applyCrds(session, upgrade, { onlyMissing: true });
    return rehearsal(context, true);
  }
  const outage = (await session.untilServerReady()) || run.outage;
  return failureOf(session, run.result, { history, outage, upgrade, records: history.revisions.slice(-1) });
}

async function judge(context: Context, rendered: Rendered): Promise<GeneratedValuesDecision | HelmFailure> {
  const { session, upgrade, history } = context;
  const { namespace } = history;
  const unfinished = await Promise.all(
    unfinishedRevisions(history).map(async (revision) => ({
      revision,
      fields: fieldsOf(revision, namespace),
      sameInputs:
        isThisRun(revision, session.self) ||
        (await session.ask((calls) => hasInputs(revision, upgrade, calls))),
    })),
  );
  const fresh = fieldsOf(rendered, namespace);
  const deployed = context.operation.verb === 'install' ? undefined : lastGoodRevision(history);
  const atRisk = fieldsAtRisk(fresh, unfinished, fieldsOf(deployed, namespace));
  if (atRisk.size === 0) return { kind: 'render' };

  const second = await rehearsal(context);
  if ('failure' in second) return second;
  const generated = generatedFields(fresh, fieldsOf(second, namespace));
  const live = new Map<string, JsonObject>();
  const read = new Map<JsonObject, LiveObject | undefined>();
  for (const [key, { object }] of atRisk) {
    if (!generated.has(key)) continue;
    if (!read.has(object)) read.set(object, await session.survey((scope) => findLive(scope, object)));
    const found = read.get(object);
    if (found) live.set(key, found.live);
  }
  const kinds = new Set(
    [...fresh].flatMap(([key, field]) =>
      generated.has(key) && !isAnnotation(field) ? apiOf(field.object).kind : [],
    ),
  );
  const sources = unfinished.map(({ revision, fields, sameInputs }) => ({
    fields,
    sameInputs: sameInputs || isUnaffected(kinds, revision, rendered),
  }));
  return decideGenerated({ fresh, unfinished: sources }, generated, live);
}

function wouldReplace({ session, history }: Context, secrets: readonly Field[]): Error {
  const objects = [...new Set(secrets.map(({ object }) => object))];
  const keysOf = (secret: JsonObject): string =>
    secrets.flatMap(({ object, path }) => (object === secret ? (path[1] ?? []) : [])).join(', ');
  const named = objects.map((secret) => `${identityOf(secret, history.namespace)} (${keysOf(secret)})`);
  const deletions = objects.map((secret) =>
    commandsFor(history).kubectl(
      'delete',
      'secret',
      textAt(secret, 'metadata', 'name') ?? '',
      '-n',
      textAt(secret, 'metadata', 'namespace') || history.namespace,
    ),
  );
  return session.error(
    'ReleaseStuck',
    `an earlier attempt generated what ${named.join(' and ')} holds. With the inputs changed, the chart would replace that, and a volume may already depend on it`,
    `If nothing depends on the old value, let the chart make a new one: ${deletions.join(' && ')}. Otherwise, give the chart that value`,
  );
}

/** With no deployed revision, Helm compares with the failed one, and deletes what only that has. */
async function findEndangered({ session, history }: Context, fresh: Rendered): Promise<LiveObject[]> {
  const base = diffBaseOf(history);
  if (base === undefined || !neverWorked(base)) return [];
  const others = [fresh, lastGoodRevision(history)].map(manifestOf).join('\n---\n');
  return session.survey(async (scope) => {
    const toDelete = await onlyIn(scope, manifestOf(base), others);
    return [
      ...(await holdingData(scope, toDelete)),
      ...toDelete.filter(({ live }) => holdsGeneratedValue(live, base)),
    ];
  });
}

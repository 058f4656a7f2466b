import { isJsonObject, listAt, metadataOf, textAt, textsIn, type Json, type JsonObject } from '@belay/core';
import { convert, convertsFields } from '../compatibility/convert.ts';
import type { KubeVersion } from '../compatibility/kube-version.ts';
import {
  apiOf,
  apisOfDocument,
  describeApi,
  documentsIn,
  objectsIn,
  type ApiKind,
} from '../manifests/manifest.ts';
import { rewriteDocument } from '../manifests/rewrite.ts';
import type { History } from '../records/history.ts';
import { hasWorked } from '../records/lineage.ts';
import type { RecordEdit, Revision } from '../records/revision.ts';
import { hooksInUse, revisionsInUse, runsFromRecord } from './apis.ts';
import type { RequestScope } from './objects.ts';
import { ServedApis } from './served-apis.ts';
import { successorOf } from './successors.ts';

/** For each removed API, by its description: the version that serves its objects now, if any does. */
type Successors = ReadonlyMap<string, string | undefined>;

/** The edit that rewrites the removed APIs in one record. */
export interface ApiMigration extends RecordEdit {
  readonly kind: 'migrate-apis';
  readonly description: string;
  /** The moved objects, in their new versions, if this revision is in use and was applied server-side. */
  readonly appliedObjects?: readonly JsonObject[];
}

export interface MigrationPlan {
  readonly migrations: readonly ApiMigration[];
  /** What the migrations leave for a person to look at. */
  readonly warnings: readonly string[];
  /** Why the revisions in use keep some of their removed APIs until the cluster is upgraded. */
  readonly postponed: readonly string[];
}

/** Covers each revision that Helm would read in an upgrade, and each that is worth rolling back to. */
export async function planMigration(
  scope: RequestScope,
  history: History,
  target: KubeVersion | undefined,
): Promise<MigrationPlan> {
  const served = new ServedApis(scope, target);
  const inUse = revisionsInUse(history);
  const migrations: ApiMigration[] = [];
  const [warnings, postponed] = [new Set<string>(), new Set<string>()];
  for (const { number } of history.revisions.filter(({ body }) => body === undefined))
    warnings.add(`the record of revision ${number} cannot be decoded, so it is not migrated.`);
  // Those in use come last: for as long as the work is unfinished, `belay releases` then says so.
  const older = history.revisions.filter((revision) => !inUse.includes(revision) && hasWorked(revision));
  for (const revision of [...older, ...inUse]) {
    const successors = new Map<string, string | undefined>();
    for (const api of await served.removedIn([revision, ...hooksInUse(revision)])) {
      const successor = await successorOf(served, api);
      if (successor.action === 'wait') {
        if (inUse.includes(revision)) postponed.add(successor.reason);
        continue;
      }
      const to = successor.action === 'move' ? successor.apiVersion : undefined;
      successors.set(describeApi(api), to);
      if (to !== undefined && !convertsFields(api)) warnings.add(unconvertedWarning(api, to));
      if (to === undefined && inUse.includes(revision))
        warnings.add(droppedWarning(api, revision, await served.now(api)));
    }
    if (successors.size > 0) migrations.push(migrationOf(revision, successors, inUse.includes(revision)));
  }
  return { migrations, warnings: [...warnings], postponed: [...postponed] };
}

function unconvertedWarning(api: ApiKind, to: string): string {
  return `the fields of ${describeApi(api)} are carried over to ${to} as they are, and may differ there. Check the objects after the next upgrade or rollback.`;
}

function droppedWarning(api: ApiKind, revision: Revision, isStillServed: boolean): string {
  const names = [revision, ...hooksInUse(revision)]
    .flatMap(({ manifest }) => objectsIn(manifest, (each) => describeApi(each) === describeApi(api)))
    .map((object) => metadataOf(object).name);
  const subject = `${api.kind} ${[...new Set(names)].join(', ')}`;
  return isStillServed
    ? `${subject} stays in the cluster, outside the release, and has no effect once Kubernetes is upgraded. Replace what it does before then.`
    : `${subject} leaves the release, since the cluster serves no version of that kind. Nothing takes its place.`;
}

function migrationOf(revision: Revision, successors: Successors, isInUse: boolean): ApiMigration {
  const migrateHook = (hook: Json): Json[] => {
    if (!isJsonObject(hook) || !runsFromRecord({ events: textsIn(hook.events) })) return [hook];
    const manifest = migrate(textAt(hook.manifest) ?? '', successors);
    return objectsIn(manifest).length > 0 ? [{ ...hook, manifest }] : [];
  };
  const hooks = revision.body?.hooks && listAt(revision.body.hooks).flatMap(migrateHook);
  const moves = [...successors].map(([api, to]) => (to ? `move ${api} to ${to}` : `drop ${api}`));
  const isApplied = isInUse && revision.applyMethod === 'ssa';
  const affected = isApplied ? objectsIn(revision.manifest, (api) => successors.has(describeApi(api))) : [];
  return {
    kind: 'migrate-apis',
    appliedObjects: affected.flatMap((object) => moved(object, successors)),
    revision,
    body: { ...revision.body, manifest: migrate(revision.manifest, successors), hooks },
    description: `rewrite revision ${revision.number}: ${moves.join(', ')}`,
  };
}

/** Moves objects to their new versions and drops those whose kind is gone. Other documents keep their text. */
export function migrate(manifest: string, successors: Successors): string {
  const move = (object: JsonObject): JsonObject[] => moved(object, successors);
  const isAffected = (text: string): boolean =>
    apisOfDocument(text).some((api) => successors.has(describeApi(api)));
  return documentsIn(manifest)
    .flatMap((text) => (isAffected(text) ? rewriteDocument(text, objectsIn(text).flatMap(move)) : text))
    .join('---\n');
}

function moved(object: JsonObject, successors: Successors): JsonObject[] {
  const api = describeApi(apiOf(object));
  if (!successors.has(api)) return [object];
  const apiVersion = successors.get(api);
  return apiVersion ? [convert(object, apiVersion)] : [];
}

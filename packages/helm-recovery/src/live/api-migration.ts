import type { JsonObject } from '@belay/core';
import { ignoreCode } from '../cluster/ignore.ts';
import { lastGoodRevision } from '../diagnosis/diagnose.ts';
import {
  apiOf,
  apisOfDocument,
  describeApi,
  documentsIn,
  groupOf,
  objectsIn,
  qualified,
  type ApiKind,
} from '../manifests/manifest.ts';
import { rewriteDocument } from '../manifests/rewrite.ts';
import type { History } from '../records/history.ts';
import type { RecordEdit } from '../records/revision.ts';
import { removedApiFinder, revisionsInUse } from './apis.ts';
import type { RequestScope } from './objects.ts';

/** For each removed API, by its description: the version that serves its objects now, if any does. */
type Successors = ReadonlyMap<string, string | undefined>;

/** The edit that rewrites the removed APIs in one stored manifest. */
export interface ApiMigration extends RecordEdit {
  readonly kind: 'migrate-apis';
  readonly description: string;
}

/** Kinds moved out of `extensions` and kept their objects. Any other kind stays in its group. */
const groupsAfterExtensions = ['apps', 'networking.k8s.io', 'policy'];

/** One for each revision that Helm would read in an upgrade or a rollback, and that uses a removed API. */
export async function migrationsFor(scope: RequestScope, history: History): Promise<ApiMigration[]> {
  const migrations: ApiMigration[] = [];
  for (const revision of new Set([...revisionsInUse(history), lastGoodRevision(history) ?? []].flat())) {
    const removed = await removedApiFinder(scope)([revision]);
    if (removed.length === 0) continue;
    const successors = await findSuccessors(scope, removed);
    const moves = [...successors].map(([api, to]) => (to ? `move ${api} to ${to}` : `drop ${api}`));
    const description = `in the stored manifest of revision ${revision.number}, ${moves.join(' and ')}`;
    const body = { ...revision.body, manifest: migrate(revision.manifest, successors) };
    migrations.push({ kind: 'migrate-apis', revision, body, description });
  }
  return migrations;
}

async function findSuccessors({ client, calls }: RequestScope, apis: ApiKind[]): Promise<Successors> {
  const successors = new Map<string, string | undefined>(apis.map((api) => [describeApi(api), undefined]));
  for (const api of apis) {
    for (const group of groupOf(api) === 'extensions' ? groupsAfterExtensions : [groupOf(api)]) {
      const type = qualified(api.kind, group);
      const resolving = client.discovery.resolveType(type, { ...calls, retryMissesFor: 0 });
      const resource = await resolving.catch(ignoreCode('UnknownKind'));
      if (resource?.group === group && resource.kind === api.kind)
        successors.set(describeApi(api), resource.apiVersion);
    }
  }
  return successors;
}

/** Moves objects to their new versions and drops those whose kind is gone. Other documents keep their text. */
export function migrate(manifest: string, successors: Successors): string {
  const move = (object: JsonObject): JsonObject[] => {
    const api = describeApi(apiOf(object));
    const apiVersion = successors.has(api) ? successors.get(api) : object.apiVersion;
    return apiVersion ? [{ ...object, apiVersion }] : [];
  };
  const isAffected = (text: string): boolean =>
    apisOfDocument(text).some((api) => successors.has(describeApi(api)));
  return documentsIn(manifest)
    .flatMap((text) => (isAffected(text) ? rewriteDocument(text, objectsIn(text).flatMap(move)) : text))
    .join('---\n');
}

import { textsIn, type JsonObject } from '@belay/core';
import { earlierRevisions, findLeftovers } from '../cleanup/leftovers.ts';
import { sidesOfDrift } from '../diff/repaired.ts';
import { findDrift, type Drift } from '../live/drift.ts';
import { identityOf, objectsIn } from '../manifests/manifest.ts';
import type { Change } from '../preview/changes.ts';
import { secretsLookedUpBy } from '../preview/looked-up-secrets.ts';
import { changesBetween } from '../preview/preview.ts';
import { objectsOf } from '../records/contents.ts';
import type { History } from '../records/history.ts';
import { displacedRevision, hasWorked, isRollback } from '../records/lineage.ts';
import type { Revision } from '../records/revision.ts';
import { isSecret } from '../redaction/secret-values.ts';
import type { ReleaseSession } from '../session/release-session.ts';
import { checkRollback, rollbackHooksOf } from './check-rollback.ts';

interface RollbackPreviewOptions {
  readonly runsHooks: boolean;
  /** That of the deployed revision, if the caller has found it already. */
  readonly drift: readonly Drift[] | undefined;
}

/** What a rollback would change, and the hooks that it would run. Throws where the rollback would be refused. */
export async function previewRollback(
  session: ReleaseSession,
  history: History,
  target: Revision,
  { runsHooks, drift: known }: RollbackPreviewOptions,
): Promise<Change[]> {
  const { namespace } = history;
  const { deleted, kept } = await checkRollback(session, history, target);
  for (const { identity } of kept)
    session.warn(`${identity} would be kept, since it holds a generated value`);
  // An unfinished rollback has the target's manifest, and so says nothing of what is still to change.
  const base = history.revisions.findLast((revision) => hasWorked(revision) || !isRollback(revision));
  const present = [displacedRevision(history, target), base].filter((revision) => revision !== undefined);
  const final = { final: target, isNew: false, fromScratch: undefined };
  const leftovers = await session
    .request((scope) => findLeftovers(scope, history, earlierRevisions(history), final))
    .then((all) => all.filter(({ origin, spared }) => origin === 'failed' && !spared));

  const identity = (object: JsonObject): string => identityOf(object, namespace);
  const wanted = objectsIn(target.manifest);
  const affected = new Set([...wanted.map(identity), ...deleted]);
  const before = present
    .flatMap(({ status, manifest }) => (status === 'uninstalled' ? [] : objectsIn(manifest)))
    .filter((object) => affected.has(identity(object)));
  const hooks = runsHooks ? rollbackHooksOf(target).flatMap(({ manifest }) => objectsIn(manifest)) : [];

  const records = [...present, target];
  const templates = records.flatMap((record) => record.chartTexts('templates'));
  // A record holds no subchart's templates, and one of those may have copied from the namespace's Secrets.
  const lookedUp = await session.request((scope) => secretsLookedUpBy(templates, scope, [namespace]));
  const hints = {
    values: records.flatMap(({ values }) => textsIn(values)),
    secrets: [...records.flatMap(objectsOf).filter(isSecret), ...lookedUp],
  };
  // What a failed revision has not applied is no drift.
  const drift =
    base?.status === 'deployed' ? (known ?? (await session.request((scope) => findDrift(scope, base)))) : [];
  const staying = new Set(wanted.map(identity));
  const { live, repaired } = sidesOfDrift(drift.filter((each) => staying.has(each.identity)));
  const gone = leftovers.map(({ declared }) => declared);
  return [
    ...(await changesBetween(live, repaired, namespace, hints)),
    ...(await changesBetween([...gone, ...before], [...wanted, ...hooks], namespace, hints)),
  ];
}

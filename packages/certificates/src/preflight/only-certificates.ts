// Compares a rotation's upgrade with the release's revisions and with its live objects.
import { sleep, type JsonObject } from '@belay/core';
import { changesBetween, mapLeaves } from '@belay/helm-recovery';
import type { ClusterSession } from '../cluster/session.ts';
import { refusal, summarize } from '../errors.ts';
import type { InstalledRelease, RevisionContents } from '../inventory/installed-release.ts';
import { embeddedBlocks } from '../x509/embedded.ts';
import { findLiveDrift, type ObjectChange } from './drift.ts';
import { deletedObjects, objectsWithOtherChanges, type DeliveredPem } from './other-changes.ts';
import type { ReleaseRenderer } from './release-renderer.ts';
import { volatileAnnotations, withoutVolatileMetadata, type ObjectIndex } from './rendered-objects.ts';

/** Gets the lines of a diff, before the refusal that they explain. */
export type DiffListener = (lines: readonly string[]) => void;

interface ReleaseComparison {
  readonly session: ClusterSession;
  readonly id: string;
  readonly release: InstalledRelease;
  readonly renderer: ReleaseRenderer;
  readonly delivered: readonly DeliveredPem[];
  readonly onDiff: DiffListener | undefined;
}

const upgradeFirst = 'If that is wanted, run belay upgrade --plan first.';

/** Rejects if applying the `rotated` objects would change anything that does not derive from the certificates. */
export async function expectOnlyCertificates(
  comparison: ReleaseComparison,
  rotated: ObjectIndex,
): Promise<void> {
  const { session, release, renderer, delivered } = comparison;
  const object = `component ${comparison.id}`;
  const revisions = [release.deployed, ...release.attempts].filter((revision) => revision !== undefined);
  for (const revision of revisions) await expectSameChart(comparison, revision, rotated);

  const unrotated = revisions.map((revision) => renderer.index(revision));
  const [actual = rotated] = unrotated;
  const deleted = deletedObjects(actual, rotated, delivered);
  if (deleted.length > 0) {
    const changes = deleted.map((id): ObjectChange => [id, actual.get(id), undefined]);
    await showDiff(comparison, actual, changes);
    const remedy = 'If that is wanted, deploy it with a certificate in those values first.';
    throw refusal(object, `with the new certificates, the chart would delete ${summarize(deleted)}`, remedy);
  }
  const drift = await findLiveDrift(session, release.namespace, { unrotated, rotated }, delivered);
  if (drift.length === 0) return;
  await showDiff(comparison, actual, drift);
  throw refusal(
    object,
    `a rotation would also undo what has been done to ${summarize(drift.map(([id]) => id))} since it was deployed`,
    `${upgradeFirst} Otherwise deploy it with values that say the same.`,
  );
}

/** Rejects unless the plan's chart, given a revision's values, renders what that revision has. */
async function expectSameChart(
  comparison: ReleaseComparison,
  revision: RevisionContents,
  rotated: ObjectIndex,
): Promise<void> {
  const { session, renderer, delivered } = comparison;
  const [actual, unrotated] = [renderer.index(revision), await renderer.render(revision.values)];
  const changedFrom = (from: ObjectIndex, volatile: readonly string[]): string[] => {
    const stable = (objects: ObjectIndex): ObjectIndex => withoutVolatileMetadata(objects, volatile);
    const renders = { actual: stable(from), unrotated: [stable(unrotated)], rotated: stable(rotated) };
    return objectsWithOtherChanges(renders, delivered);
  };
  if (changedFrom(actual, []).length === 0) return;
  // The second render comes a second later, so that an annotation which holds the time differs too.
  await sleep(1000, session.signal);
  const again = await renderer.renderUncached(revision.values);
  const volatile = volatileAnnotations(unrotated, again);
  const [others, random] = [changedFrom(actual, volatile), changedFrom(again, volatile)];
  if (others.length === 0) return;
  const changes = others.map((id): ObjectChange => [id, actual.get(id), unrotated.get(id)]);
  await showDiff(comparison, actual, changes);
  const object = `component ${comparison.id}`;
  if (random.length > 0) {
    const reason = `the chart makes up part of ${summarize(random)} anew at each upgrade, so a rotation would change that too`;
    throw refusal(object, reason, 'Deploy it with a value of your own for that part first.');
  }
  const reason = `a rotation would also change ${summarize(others)}, since the plan's chart does not render what revision ${revision.number} (chart ${revision.chart}) has`;
  throw refusal(object, reason, `${upgradeFirst} Otherwise give the plan that chart.`);
}

/** The unchanged objects go on both sides of the diff, so that the values of their Secrets are redacted too. */
async function showDiff(
  { release, onDiff }: ReleaseComparison,
  all: ObjectIndex,
  changes: readonly ObjectChange[],
): Promise<void> {
  const unchanged = [...all]
    .filter(([id]) => !changes.some(([other]) => other === id))
    .map(([, object]) => object);
  const side = (index: 1 | 2): JsonObject[] =>
    [...unchanged, ...changes.map((change) => change[index])]
      .filter((object) => object !== undefined)
      .map(withoutPrivateKeys);
  const diffs = await changesBetween(side(1), side(2), release.namespace);
  onDiff?.(diffs.flatMap(({ object, action, diff }) => [`=== ${action} ${object}`, ...diff]));
}

/** A diff redacts Secrets, but a chart may put a private key anywhere. */
function withoutPrivateKeys(object: JsonObject): JsonObject {
  if (object.kind === 'Secret') return object;
  const hasKey = (text: string): boolean =>
    embeddedBlocks(text).some(({ label }) => label.endsWith('PRIVATE KEY'));
  return mapLeaves(object, (value) => (typeof value === 'string' && hasKey(value) ? '(hidden)' : value));
}

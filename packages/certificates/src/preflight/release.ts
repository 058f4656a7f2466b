// Refuses an upgrade that would change more than certificates, or whose chart would not use them.
import { BelayError, sameJson, sleep, type JsonObject } from '@belay/core';
import { changesBetween, valueIn, withRotatedValues, type ValueOverrides } from '@belay/helm-recovery';
import type { ReadyComponent } from '@belay/plan-components';
import { listOf } from '../cluster/objects.ts';
import { isDeployed, textsFor, withValueTexts } from '../delivery/release-values.ts';
import { decode, holdersOf, isSamePlace } from '../inventory/locations.ts';
import { valuesOf, type Holdings, type Installed, type RevisionContents } from '../inventory/snapshot.ts';
import type { Phase } from '../rotation/phase.ts';
import { carries, embeddedBlocks } from '../x509/embedded.ts';
import { findDrift } from './drift.ts';
import {
  changedOtherwise,
  mapFields,
  removed,
  volatileAnnotations,
  withoutMarks,
  type Material,
  type Objects,
} from './other-changes.ts';
import { ReleaseRenderer, type RenderContext } from './release-renderer.ts';
import { expectUsed } from './values-used.ts';

export interface ReleaseContext extends RenderContext {
  /** Whether an earlier run began the rotation, and so may have left a revision that failed. */
  readonly resumed: boolean;
  /** Is given the lines of a diff, before the refusal that they explain. */
  readonly onDiff: (lines: readonly string[]) => void;
}

export interface CheckedRelease {
  /** The newest one when it was checked. */
  readonly revision: number;
  /** Undefined if it has the certificates already. */
  readonly renderer: ReleaseRenderer | undefined;
}

/** An object before and after. */
type Difference = readonly [id: string, before: JsonObject | undefined, after: JsonObject | undefined];

const upgradeFirst = 'If that is wanted, run belay upgrade --plan first.';

/** Checks the upgrade that each of these phases makes after those before it. */
export async function checkRelease(
  context: ReleaseContext,
  item: ReadyComponent,
  holdings: Holdings,
  phases: readonly Phase[],
): Promise<CheckedRelease> {
  const { id } = item.component;
  const release = holdings.release(id);
  const due = phases.filter(
    (phase) => textsFor(id, [phase]).size > 0 && !isDeployed(release, textsFor(id, [phase])),
  );
  if (due.length === 0) return { revision: release.number, renderer: undefined };
  const renderer = await ReleaseRenderer.of(context, item, await startingPoint(context, item, release));
  const comparison = new ReleaseComparison(context, id, holdings, renderer);
  for (const [index, phase] of due.entries()) {
    const texts = textsFor(id, due.slice(0, index + 1));
    await expectUsed(id, phase, withValueTexts(release.values, texts), renderer);
    await comparison.expectOnly(texts);
  }
  return { revision: release.number, renderer };
}

/** The deployed revision. Any attempt since must have had its values, or this rotation's. */
async function startingPoint(
  { site, plan, resumed }: ReleaseContext,
  { component: { id }, written }: ReadyComponent,
  { deployed, attempts, values }: Installed,
): Promise<RevisionContents> {
  if (deployed === undefined)
    throw refusal(id, 'it has no deployed revision to start from', 'Install it first: belay upgrade --plan.');
  const own = new Map(resumed ? valuesOf(id, plan).map(({ path }) => [path, '']) : []);
  const other = attempts.find(
    (attempt) => !sameJson(withValueTexts(attempt.values, own), withValueTexts(deployed.values, own)),
  );
  if (other !== undefined) {
    throw refusal(
      id,
      `revision ${other.number} did not finish, and has other values than the deployed revision ${deployed.number}`,
      'Finish that upgrade, or undo it with belay recover --rollback.',
    );
  }
  const { kept } = await site.ask(async (calls) =>
    withRotatedValues(await written.withValues(values), calls),
  );
  const [stale] = [...kept].find(([path, text]) => valueIn(values, path) !== text) ?? [];
  if (stale === undefined) return deployed;
  throw refusal(
    id,
    `its value ${stale} has gone back to what an earlier rotation replaced`,
    'Put the rotated one back first: belay upgrade --plan.',
  );
}

/** Holds an upgrade against the release's revisions and its live objects. */
class ReleaseComparison {
  readonly #context: ReleaseContext;
  readonly #id: string;
  readonly #holdings: Holdings;
  readonly #release: Installed;
  readonly #renderer: ReleaseRenderer;

  constructor(context: ReleaseContext, id: string, holdings: Holdings, renderer: ReleaseRenderer) {
    this.#context = context;
    this.#id = id;
    this.#holdings = holdings;
    this.#release = holdings.release(id);
    this.#renderer = renderer;
  }

  /** Rejects if an upgrade with these texts would change anything that does not derive from them. */
  async expectOnly(texts: ValueOverrides): Promise<void> {
    const { values, deployed, attempts, namespace } = this.#release;
    const revisions = [deployed, ...attempts].filter((revision) => revision !== undefined);
    const rotated = await this.#renderer.render(withValueTexts(values, texts));
    const material = this.#material(texts);
    for (const revision of revisions) await this.#expectSameChart(revision, rotated, material);

    const unrotated = revisions.map((revision) => this.#renderer.index(revision));
    const [actual = rotated] = unrotated;
    const lost = removed(actual, rotated, material);
    if (lost.length > 0) {
      await this.#show(
        actual,
        lost.map((id) => [id, actual.get(id), undefined]),
      );
      throw refusal(
        this.#id,
        `with the new certificates, the chart would delete ${listOf(lost)}`,
        'If that is wanted, deploy it with a certificate in those values first.',
      );
    }
    const drift = await findDrift(this.#context.site, { unrotated, rotated }, { namespace, material });
    if (drift.length === 0) return;
    await this.#show(
      actual,
      drift.map(({ id, live, restored }) => [id, live, restored]),
    );
    throw refusal(
      this.#id,
      `a rotation would also undo what has been done to ${listOf(drift.map(({ id }) => id))} since it was deployed`,
      `${upgradeFirst} Otherwise deploy it with values that say the same.`,
    );
  }

  async #expectSameChart(
    revision: RevisionContents,
    rotated: Objects,
    material: readonly Material[],
  ): Promise<void> {
    const [actual, unrotated] = [
      this.#renderer.index(revision),
      await this.#renderer.render(revision.values),
    ];
    const changed = (from: Objects, volatile: readonly string[]): string[] => {
      const plain = (objects: Objects): Objects => withoutMarks(objects, volatile);
      return changedOtherwise(
        { actual: plain(from), unrotated: [plain(unrotated)], rotated: plain(rotated) },
        material,
      );
    };
    if (changed(actual, []).length === 0) return;
    // So that an annotation which holds the time differs too.
    await sleep(1000, this.#context.site.signal);
    const again = await this.#renderer.renderAfresh(revision.values);
    const volatile = volatileAnnotations(unrotated, again);
    const [others, random] = [changed(actual, volatile), changed(again, volatile)];
    if (others.length === 0) return;
    await this.#show(
      actual,
      others.map((id) => [id, actual.get(id), unrotated.get(id)]),
    );
    if (random.length > 0) {
      throw refusal(
        this.#id,
        `the chart makes up part of ${listOf(random)} anew at each upgrade, so a rotation would change that too`,
        'Deploy it with a value of your own for that part first.',
      );
    }
    throw refusal(
      this.#id,
      `a rotation would also change ${listOf(others)}, since the plan's chart does not render what revision ${revision.number} (chart ${revision.chart}) has`,
      `${upgradeFirst} Otherwise give the plan that chart.`,
    );
  }

  #material(texts: ValueOverrides): Material[] {
    const { plan } = this.#context;
    const inUse = this.#release.objects();
    return valuesOf(this.#id, plan).flatMap((place) => {
      const [text, before] = [texts.get(place.path), this.#holdings.at(place)];
      const pem = text === undefined ? before : decode(text, place);
      const isBundle = plan.authorities.flatMap(holdersOf).some((holder) => isSamePlace(holder, place));
      return pem ? { pem, before: isBundle && before && carries(inUse, before) ? before : undefined } : [];
    });
  }

  /** The rest of `all` goes on both sides, so that what its Secrets hold is hidden too. */
  async #show(all: Objects, differences: readonly Difference[]): Promise<void> {
    const rest = [...all]
      .filter(([id]) => !differences.some(([other]) => other === id))
      .map(([, object]) => object);
    const side = (index: 1 | 2): JsonObject[] =>
      [...rest, ...differences.map((difference) => difference[index])]
        .filter((object) => object !== undefined)
        .map(withoutKeys);
    const changes = await changesBetween(side(1), side(2), this.#release.namespace);
    this.#context.onDiff(changes.flatMap(({ object, action, diff }) => [`=== ${action} ${object}`, ...diff]));
  }
}

/** A diff hides what Secrets hold, but a chart may put a private key anywhere. */
function withoutKeys(object: JsonObject): JsonObject {
  if (object.kind === 'Secret') return object;
  const hasKey = (text: string): boolean =>
    embeddedBlocks(text).some(({ label }) => label.endsWith('PRIVATE KEY'));
  return mapFields(object, (value) => (typeof value === 'string' && hasKey(value) ? '(hidden)' : value));
}

function refusal(component: string, reason: string, remedy: string): BelayError {
  return new BelayError('RotationRefused', reason, { object: `component ${component}`, remedy });
}

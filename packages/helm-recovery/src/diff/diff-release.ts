import { sameJson } from '@belay/core';
import { oneLine } from '../helm/failure.ts';
import { quickDryRun } from '../helm/render.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { fieldsOf, generatedFields } from '../manifests/fields.ts';
import { identityOf } from '../manifests/manifest.ts';
import { providedBy, type ProvidedObject } from '../preview/provided.ts';
import { rehearse, secretHintsOf, type Rehearsal, type RehearsalOptions } from '../preview/rehearsal.ts';
import { objectsOf } from '../records/contents.ts';
import type { ReleaseRecord } from '../records/revision.ts';
import { isSecret } from '../redaction/secret-values.ts';
import type { Comparison, Difference } from './difference.ts';
import { compareHooks } from './hooks.ts';
import { compareObjects, removalsOf } from './objects.ts';

export interface ReleaseDiff {
  readonly action: 'install' | 'upgrade' | 'skip';
  /** Whether the upgrade would change anything. True for a chart that cannot be rendered yet. */
  readonly differs: boolean;
  readonly changes: readonly Difference[];
  readonly provides: readonly ProvidedObject[];
}

/** What an upgrade would do to the live objects. Its only writes are dry runs. */
export async function diffRelease(
  upgrade: PreparedUpgrade,
  options: RehearsalOptions = {},
): Promise<ReleaseDiff> {
  const rehearsal = await rehearse(upgrade, options, { validates: false });
  const { action, rendered, crds, leftovers } = rehearsal;
  if (rendered === undefined) return { action, differs: true, changes: [], provides: [] };

  const all: Comparison[] = [
    ...crds.map(({ from, to, isApplied }): Comparison => ({
      declared: to,
      from,
      to,
      cause: 'chart',
      action: isApplied ? (from ? 'change' : 'add') : 'ignore',
    })),
    ...(await compareObjects(rehearsal, rendered)),
    ...(await removalsOf(rehearsal, leftovers)).map((removal) => ({
      ...removal,
      note: 'a failed revision left it',
    })),
    ...(await compareHooks(rehearsal, rendered)),
  ];
  const effective = all.filter((change) => change.action !== 'ignore' && change.action !== 'run');
  const differs = effective.length > 0 || action === 'install';
  const shown = differs ? all : all.filter((change) => change.action === 'ignore');
  return {
    action,
    differs,
    changes:
      shown.length === 0 ? [] : await print(rehearsal, await withGeneratedKeys(rehearsal, rendered, shown)),
    provides: effective.flatMap(({ to }) => (to ? providedBy(to) : [])),
  };
}

/** Names the keys of a Secret that change only because the chart makes them up at each render. */
async function withGeneratedKeys(
  { upgrade, history, scope }: Rehearsal,
  rendered: ReleaseRecord,
  changes: readonly Comparison[],
): Promise<readonly Comparison[]> {
  const replacesSecret = ({ from, to, cause }: Comparison): boolean =>
    cause === 'chart' &&
    from !== undefined &&
    to !== undefined &&
    isSecret(to) &&
    !sameJson(from.data, to.data);
  if (!changes.some(replacesSecret)) return changes;
  const again = await quickDryRun(upgrade, history, scope.calls);
  const fields = fieldsOf(rendered, scope.namespace);
  const keys = generatedFields(fields, fieldsOf('body' in again ? again : undefined, scope.namespace));
  const generated = [...keys].flatMap((key) => fields.get(key) ?? []);
  return changes.map((change) => {
    const own = generated.filter(({ object }) => replacesSecret(change) && sameJson(object, change.declared));
    const names = own.map(({ path }) => path.at(-1)).join(', ');
    return names ? { ...change, note: `the chart generates ${names} anew at each upgrade` } : change;
  });
}

async function print(rehearsal: Rehearsal, changes: readonly Comparison[]): Promise<Difference[]> {
  const { upgrade, scope, base, rendered } = rehearsal;
  // On demand, since no upgrade should wait for a YAML writer to load.
  const { diffPrinter } = await import('../preview/changes.ts');
  const compared = changes.flatMap(({ from, to }) => [from, to]).filter((object) => object !== undefined);
  const printer = diffPrinter(
    [...objectsOf(base), ...objectsOf(rendered), ...compared],
    await secretHintsOf(rehearsal),
  );
  return changes.map(({ declared, from, to, action, cause, hook, holdsData = false, refusal, note }) => ({
    object: identityOf(declared, scope.namespace),
    action,
    cause,
    hook,
    holdsData,
    refusal: refusal && oneLine(printer.hide(upgrade.redact(withoutDumps(refusal), [base, rendered]))),
    note,
    diff: sameJson(from, to) ? [] : printer.diff(from, to),
  }));
}

/** The server quotes a whole pod template when it refuses to change one. */
function withoutDumps(refusal: string): string {
  return refusal.replace(/Invalid value: [\w.[\]]*\{.*?\}: (?=[a-z ]+(?:[,\]]|$))/gs, '');
}

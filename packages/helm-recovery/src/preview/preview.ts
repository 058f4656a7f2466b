import type { JsonObject } from '@belay/core';
import { sidesOfDrift } from '../diff/repaired.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { identityOf } from '../manifests/manifest.ts';
import { objectsOf } from '../records/contents.ts';
import type { Change, SecretHints } from './changes.ts';
import { providedBy, type ProvidedObject } from './provided.ts';
import { rehearse, secretHintsOf, type RehearsalOptions } from './rehearsal.ts';

export interface PreviewOptions extends RehearsalOptions {
  /** Give the chart's notes too. They may hold passwords. */
  readonly notes?: boolean | undefined;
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
  const rehearsal = await rehearse(given, options, { validates: true });
  const { action, base, rendered, drift = [], crds, leftovers } = rehearsal;
  if (rendered === undefined) return { action, changes: [], provides: [] };

  const { namespace } = given.release;
  const before = [
    ...objectsOf(base),
    ...leftovers.map(({ declared }) => declared),
    ...crds.flatMap(({ from }) => (from ? [from] : [])),
  ];
  const after = [...objectsOf(rendered), ...crds.map(({ to }) => to)];
  // An object that has drifted is compared as it is with what it would become.
  const drifted = new Set(drift.map(({ identity }) => identity));
  const isIntact = (object: JsonObject): boolean => !drifted.has(identityOf(object, namespace));
  const { live, repaired } = sidesOfDrift(drift);
  const [from, to] = [before.filter(isIntact).concat(live), after.filter(isIntact).concat(repaired)];
  const changes = await changesBetween(from, to, namespace, await secretHintsOf(rehearsal));

  const unapplied = new Set(crds.flatMap((crd) => (crd.isApplied ? [] : identityOf(crd.to, namespace))));
  const changed = new Set(changes.map(({ object }) => object).filter((object) => !unapplied.has(object)));
  return {
    action,
    changes: changes.map((each) => (unapplied.has(each.object) ? { ...each, action: 'ignore' } : each)),
    provides: after.filter((object) => changed.has(identityOf(object, namespace))).map(providedBy),
    ...(options.notes && { notes: rendered.notes }),
  };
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

/** Hides what these Secrets hold in any text. */
export async function secretsHider(secrets: readonly JsonObject[]): Promise<(text: string) => string> {
  const printer = (await import('./changes.ts')).diffPrinter([], { secrets });
  return (text) => printer.hide(text);
}

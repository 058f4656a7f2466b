import { textAt, type JsonObject } from '@belay/core';
import type { CallOptions } from '@belay/kube';
import { lastGoodRevision } from '../diagnosis/diagnose.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { readHistory, type History } from '../records/history.ts';
import { objectsIn } from '../records/manifest.ts';
import { manifestOf } from '../records/revision.ts';
import type { Change } from './changes.ts';
import { isCurrent } from './current.ts';
import { diffBaseOf, rehearse, renderAsUpgrade, renderError } from './render.ts';

type Calls = Pick<CallOptions, 'signal' | 'onWarning'>;

export interface Preview {
  readonly action: 'install' | 'upgrade' | 'skip';
  /** Against the manifest that Helm would start from, not against the live objects. */
  readonly changes: readonly Change[];
}

/** What an upgrade would change. Writes nothing. */
export async function previewUpgrade(
  upgrade: PreparedUpgrade,
  options: Calls & { readonly skipIfCurrent?: boolean | undefined } = {},
): Promise<Preview> {
  const { cluster, release } = upgrade;
  const { signal, onWarning } = options;
  const calls = { signal, onWarning };
  const history = await readHistory(cluster, release, calls);
  const site = { client: cluster.client, namespace: release.namespace, calls };
  if (options.skipIfCurrent && (await isCurrent(upgrade, history, site)))
    return { action: 'skip', changes: [] };

  const base = diffBaseOf(history);
  const manifest =
    textAt(await rehearse(upgrade, history, calls), 'manifest') ??
    (await approximate(upgrade, history, calls));
  return {
    action: base && lastGoodRevision(history) ? 'upgrade' : 'install',
    changes: await changesBetween(objectsIn(manifestOf(base)), objectsIn(manifest), release.namespace),
  };
}

/** For a release that is locked, or that needs a CRD which is yet to be installed. */
async function approximate(upgrade: PreparedUpgrade, history: History, calls: Calls): Promise<string> {
  const rendering = await renderAsUpgrade(upgrade, history, calls);
  if (rendering.status !== 0) throw renderError(upgrade, rendering, history);
  calls.onWarning?.(
    'Helm would not rehearse this against the cluster as it is now, so it was rendered without it',
  );
  return rendering.stdout;
}

/** The objects that differ, with what Secrets hold hidden. */
export async function changesBetween(
  before: readonly JsonObject[],
  after: readonly JsonObject[],
  namespace: string,
): Promise<Change[]> {
  // On demand, since no upgrade should wait for a YAML writer to load.
  return (await import('./changes.ts')).changesBetween(before, after, namespace);
}

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { BelayError, objectAt, stringifyJson, textAt } from '@belay/core';
import type { CallOptions } from '@belay/kube';
import { lastGoodRevision } from '../diagnosis/diagnose.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { readHistory, type History } from '../records/history.ts';
import { manifestOf, statusOf, type Revision } from '../records/revision.ts';
import { reporter, type ReleaseReport } from '../releases.ts';
import { differingCrds } from '../survey/crds.ts';
import { changesBetween, type Change } from './changes.ts';
import { isCurrent } from './current.ts';
import { isInputError, rehearse, renderError, renderOffline } from './render.ts';

type Calls = Pick<CallOptions, 'signal' | 'onWarning'>;

export interface Preflight {
  readonly release: ReleaseReport;
  /** The CRDs in the chart's `crds/` that the cluster has in another form, and those that it lacks. */
  readonly crds: { readonly changed: readonly string[]; readonly missing: readonly string[] };
}

/** What can be known before an upgrade. Rejects if the values or the templates do not parse. Writes nothing. */
export async function preflight(upgrade: PreparedUpgrade, calls: Calls = {}): Promise<Preflight> {
  const { cluster, release } = upgrade;
  const history = await readHistory(cluster, release, calls);
  const rendering = await renderOffline(upgrade, [], calls);
  // Any other failure may be for want of the cluster, or of what goes before this upgrade.
  if (rendering.status !== 0 && isInputError(rendering)) throw renderError(upgrade, history, rendering);
  const differing = await differingCrds(upgrade, calls).catch((error: unknown) => {
    if (!(error instanceof BelayError) || error.code !== 'HelmFailed') throw error;
    calls.onWarning?.(error.reason);
    return [];
  });
  const names = (exists: boolean): string[] =>
    differing.filter((crd) => crd.exists === exists).map(({ target }) => target.name);
  return {
    release: await reporter(cluster, calls)(history),
    crds: { changed: names(true), missing: names(false) },
  };
}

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
    action: base ? 'upgrade' : 'install',
    changes: changesBetween(manifestOf(base), manifest, release.namespace),
  };
}

function diffBaseOf(history: History): Revision | undefined {
  const [newest, good] = [history.revisions.at(-1), lastGoodRevision(history)];
  if (statusOf(newest) === 'uninstalled') return undefined;
  return statusOf(good) === 'deployed' ? good : newest;
}

/** For a release that is locked, or that needs a CRD which is yet to be installed. */
async function approximate(upgrade: PreparedUpgrade, history: History, calls: Calls): Promise<string> {
  const { flags, values, helm } = upgrade;
  const base = diffBaseOf(history);
  const more = base ? ['--is-upgrade'] : [];
  const asksToReuse =
    values.args.length === 0 || flags.isOn('reuse-values') || flags.isOn('reset-then-reuse-values');
  if (base && asksToReuse && !flags.isOn('reset-values')) {
    const stored = join(await helm.scratch(), 'stored.json');
    await writeFile(stored, stringifyJson(objectAt(base.body, 'config') ?? {}), { mode: 0o600 });
    more.push(`--values=${stored}`);
  }
  const rendering = await renderOffline(upgrade, more, calls);
  if (rendering.status !== 0) throw renderError(upgrade, history, rendering);
  calls.onWarning?.(
    'Helm would not rehearse this against the cluster as it is now, so it was rendered without it',
  );
  return rendering.stdout;
}

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringifyJson, type JsonObject } from '@belay/core';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import type { History } from '../records/history.ts';
import { needsInstall } from '../records/lineage.ts';
import { forwardedFlags } from './translate.ts';

/** What Helm is asked to render, the same for a dry run and for the real one. */
export interface HelmOperation {
  readonly verb: 'install' | 'upgrade';
  readonly flags: readonly string[];
  readonly chart: string;
}

/** `upgrade --install`, but for an install that has yet to succeed, which only `install --replace` finishes. */
export async function operationFor(upgrade: PreparedUpgrade, history: History): Promise<HelmOperation> {
  if (!needsInstall(history)) {
    const reuse = forwardedFlags(upgrade.flags, upgrade.version.major, 'reuse');
    const flags = ['--install', ...inputFlags(upgrade), ...reuse];
    return { verb: 'upgrade', flags, chart: upgrade.chart.path };
  }
  // Under --atomic Helm would have uninstalled the failed install, and forgotten its values.
  const reuses = !upgrade.flags.rollsBackOnFailure && (await upgrade.reusesValues());
  return installOf(upgrade, reuses ? history.revisions.at(-1)?.values : undefined);
}

/** `install --replace`, which keeps the existing records. The given values override the `stored` ones. */
export async function installOf(
  upgrade: PreparedUpgrade,
  stored: JsonObject | undefined,
): Promise<HelmOperation> {
  const reused = stored ? [await valuesFlag(upgrade, stored)] : [];
  const flags = ['--replace', ...reused, ...inputFlags(upgrade)];
  return { verb: 'install', flags, chart: upgrade.chart.path };
}

/** The flag that gives Helm these values, in a private file. */
export async function valuesFlag({ helm }: PreparedUpgrade, values: JsonObject): Promise<string> {
  const file = join(await helm.scratch(), 'stored.json');
  await writeFile(file, stringifyJson(values), { mode: 0o600 });
  return `--values="${file.replaceAll('"', '""')}"`;
}

function inputFlags({ flags, version, values, chart }: PreparedUpgrade): string[] {
  return [...values.args, ...chart.args, ...forwardedFlags(flags, version.major, 'render', 'upgrade')];
}

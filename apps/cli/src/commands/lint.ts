import { errorAt, textAt, warningAt } from '@belay/core';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import type { CommonOptions } from '../options.ts';
import type { Terminal } from '../terminal.ts';
import { checkManifest } from '../workflows/check.ts';
import {
  counted,
  inFileOrder,
  isError,
  showDiagnostics,
  tally,
  type Diagnostic,
} from '../workflows/diagnostic.ts';
import { isForeign, isPlanManifest, readManifests, type Manifest } from '../workflows/files.ts';

export interface LintOptions extends CommonOptions {
  readonly strict: boolean;
}

export async function lint(paths: string[], options: LintOptions, terminal: Terminal): Promise<ExitStatus> {
  const files = [];
  for (const path of new Set(paths)) files.push(await readManifests(path));
  // A run that checks nothing must not pass.
  const isSkipped = (manifest: Manifest): boolean => isForeign(manifest) && !isPlanManifest(manifest);
  const skipped = files.some(({ manifests }) => !manifests.every(isSkipped)) ? warningAt : errorAt;
  const check = async (manifest: Manifest): Promise<readonly Diagnostic[]> => {
    const { value, locate } = manifest;
    if (isPlanManifest(manifest)) {
      const { readPlan } = await import('@belay/upgrade-plan');
      return inFileOrder(readPlan(value).problems.map(locate));
    }
    if (isForeign(manifest))
      return [
        locate(
          skipped(['kind'], `a ${textAt(value, 'kind')} is not a workflow or a plan, so it was not checked.`),
        ),
      ];
    return (await checkManifest(manifest, { strict: options.strict, aboutToRun: false })).diagnostics;
  };

  const found: (readonly Diagnostic[])[] = [];
  for (const { manifests, diagnostics } of files) {
    found.push(diagnostics);
    for (const manifest of manifests) found.push(await check(manifest));
  }
  const problems = found.flat();
  const valid = !problems.some(isError);
  showDiagnostics(problems, terminal);
  if (options.output === 'json') terminal.json({ valid, problems });
  else terminal.result([`Checked ${counted(files.length, 'file')}: ${tally(problems)}.`]);
  return valid ? exitStatus.done : exitStatus.failed;
}

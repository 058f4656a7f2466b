import { errorAt, type Problem } from '@belay/core';
import { readPlan, type Plan } from '@belay/upgrade-plan';
import type { Terminal } from '../terminal.ts';
import { inFileOrder, InvalidFiles, showDiagnostics, type Diagnostic } from '../workflows/diagnostic.ts';
import { isPlanManifest, readManifests } from '../workflows/files.ts';

export interface LoadedPlan {
  readonly plan: Plan;
  /** Shows problems that were found later, at their lines in the file, and gives the error to throw. */
  readonly reject: (problems: readonly Problem[]) => InvalidFiles;
}

/** Reads the one plan in a file. Shows every problem, and rejects if there is any. */
export async function loadPlan(path: string, terminal: Terminal): Promise<LoadedPlan> {
  const reject = (found: readonly Diagnostic[]): InvalidFiles => {
    const diagnostics = inFileOrder(found);
    showDiagnostics(diagnostics, terminal);
    return new InvalidFiles(diagnostics, 'InvalidPlan');
  };
  const { manifests, diagnostics } = await readManifests(path);
  const chosen = manifests.find(isPlanManifest) ?? manifests.find(({ value }) => value.components);
  const message = chosen
    ? 'a plan file holds one plan and nothing else. Move this to a file of its own.'
    : "this is not a plan. One starts with 'apiVersion: belay/v1' and 'kind: UpgradePlan'.";
  const unusedManifest = manifests
    .filter((found) => found !== chosen)
    .map(({ locate }) => locate(errorAt([], message)));
  if (chosen === undefined) throw reject([...diagnostics, ...unusedManifest]);

  const { plan, problems } = readPlan(chosen.value);
  const all = [...diagnostics, ...unusedManifest, ...problems.map(chosen.locate)];
  if (plan === undefined || all.length > 0) throw reject(all);
  return { plan, reject: (later) => reject(later.map(chosen.locate)) };
}

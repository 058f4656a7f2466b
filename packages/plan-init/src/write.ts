// Writes the plan and its private folder: both, or neither.
import { lstatSync, type Stats } from 'node:fs';
import { cp, mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { BelayError, messageOf } from '@belay/core';

/** A text, or a copy of a file or a folder. */
export type PrivateFile = { readonly text: string } | { readonly copyOf: string };
/** By their paths in the private folder. */
export type PrivateFiles = ReadonlyMap<string, PrivateFile>;

/** `plan.private`, beside `plan.yaml`. */
export function privateFolderOf(planFile: string): string {
  return join(dirname(planFile), `${basename(planFile).replace(/\.ya?ml$/i, '')}.private`);
}

export function expectWritable(planFile: string, { force }: { readonly force: boolean }): void {
  const usage = (object: string, reason: string, remedy: string): BelayError =>
    new BelayError('Usage', reason, { object, remedy });
  const statOf = (path: string): Stats | undefined => lstatSync(path, { throwIfNoEntry: false });
  if (planFile === '-' || statOf(planFile)?.isDirectory())
    throw usage(planFile, 'this is not a file', 'Name the plan to write, such as plan.yaml.');
  const existing = [planFile, privateFolderOf(planFile)].find(statOf);
  if (existing !== undefined && !force)
    throw usage(existing, 'it exists already', 'Give the plan another name, or add --force to replace it.');
}

/** What it replaces is kept in the new private folder, under `replaced`, and git ignores all of that. */
export async function writePlan(planFile: string, text: string, files: PrivateFiles): Promise<void> {
  const folder = privateFolderOf(planFile);
  const undo: (() => Promise<void>)[] = [];
  const move = async (from: string, to: string): Promise<void> => {
    if (lstatSync(from, { throwIfNoEntry: false }) === undefined) return;
    await mkdir(dirname(to), { recursive: true });
    await rename(from, to);
    undo.unshift(() => rename(to, from));
  };
  try {
    await mkdir(dirname(folder), { recursive: true });
    const staged = await mkdtemp(`${folder}-`);
    undo.unshift(() => rm(staged, { recursive: true, force: true }));
    await writeFile(join(staged, '.gitignore'), '*\n');
    for (const [path, content] of files) {
      await mkdir(dirname(join(staged, path)), { recursive: true, mode: 0o700 });
      if ('text' in content) await writeFile(join(staged, path), content.text, { mode: 0o600 });
      else await cp(content.copyOf, join(staged, path), { recursive: true });
    }
    await writeFile(join(staged, 'plan'), text);
    for (const old of [folder, planFile]) await move(old, join(staged, 'replaced', basename(old)));
    await move(staged, folder);
    await move(join(folder, 'plan'), planFile);
  } catch (cause) {
    for (const step of undo) await step();
    const remedy = 'Check that its folder is writable and has room. Nothing was written.';
    throw new BelayError('Usage', `cannot write it: ${messageOf(cause)}`, {
      object: planFile,
      remedy,
      cause,
    });
  }
}

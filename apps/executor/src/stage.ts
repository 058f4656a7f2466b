import { chmodSync, lstatSync, readdirSync, realpathSync, renameSync, rmSync, type Stats } from 'node:fs';
import { copyFile, mkdir, mkdtemp, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { loadArtifact } from '@belay/artifacts';
import { BelayError, mapConcurrently, messageOf } from '@belay/core';
import { busybox, readTask, wrapperMount, type TaskOf } from '@belay/pods';
import type { Exit } from './exit.ts';
import { storeAccessOf } from './store-access.ts';

const artifactsAtOnce = 4;

type Input = TaskOf<'stage'>['inputs'][number];

/** Writes the pod's input artifacts where the step's container will find them. */
export async function stage(env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<Exit> {
  const { inputs, unpackRatio, copiesBusybox } = readTask('stage', env);
  if (copiesBusybox) await copyFile(busybox, join(wrapperMount.mountPath, 'busybox'));
  const access = await storeAccessOf(env, signal);
  const scratches: string[] = [];
  try {
    const loaded = await mapConcurrently(inputs, artifactsAtOnce, (input) =>
      naming(input, async () => {
        // `to` may be the root of a volume, whose parent cannot be written to.
        const parent = isFolder(input.to) ? input.to : dirname(input.to);
        await mkdir(parent, { recursive: true });
        const [scratch, realParent] = [await mkdtemp(join(parent, '.belay-')), realpathSync(parent)];
        scratches.push(scratch);
        return {
          ...input,
          parent,
          realParent,
          content: await loadArtifact(input.artifact, { scratch, unpackRatio }, access),
        };
      }),
    );
    // One that is inside another goes in after it.
    for (const { artifact, to, content, parent, realParent, keepsModes } of loaded.toSorted(
      (a, b) => a.to.length - b.to.length,
    )) {
      if (content === undefined) continue;
      await naming({ artifact, to }, async () => {
        if (realpathSync(parent) !== realParent)
          throw new Error('another artifact has put a link in its path');
        const isMerged = isFolder(to);
        const { mode, recurseMode = false } = artifact;
        if (!keepsModes) setModes(content, forEveryone, true);
        if (isMerged && mode !== undefined) setModes(content, () => mode, recurseMode);
        move(content, to);
        // A folder that may not be written to cannot be moved, so it gets its mode last.
        if (!isMerged && mode !== undefined) setModes(to, () => mode, recurseMode);
      });
    }
  } finally {
    for (const scratch of scratches) await rm(scratch, { recursive: true, force: true });
  }
  return { code: 0, message: '' };
}

function naming<T>({ artifact }: Input, work: () => Promise<T>): Promise<T> {
  return work().catch((error: unknown) => {
    if (error instanceof BelayError) throw error;
    throw new BelayError(
      'ArtifactFailed',
      `cannot put the artifact '${artifact.name}' at ${artifact.path}: ${messageOf(error)}`,
      {
        remedy: 'Check the path. To write into a volume, the pod may need securityContext.fsGroup.',
      },
    );
  });
}

function isFolder(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

/** A folder that is there already keeps what else it holds. No link is followed. */
function move(from: string, to: string): void {
  if (!isFolder(from) || !isFolder(to)) {
    if (isFolder(from)) rmSync(to, { force: true });
    return renameSync(from, to);
  }
  for (const name of readdirSync(from)) move(join(from, name), join(to, name));
}

/** For a step that may run as any user. */
function forEveryone(found: Stats): number {
  return found.isDirectory() || found.mode & 0o100 ? 0o777 : 0o666;
}

function setModes(path: string, modeOf: (found: Stats) => number, isRecursive: boolean): void {
  const found = lstatSync(path);
  if (found.isSymbolicLink()) return;
  for (const name of isRecursive && found.isDirectory() ? readdirSync(path) : [])
    setModes(join(path, name), modeOf, true);
  chmodSync(path, modeOf(found));
}

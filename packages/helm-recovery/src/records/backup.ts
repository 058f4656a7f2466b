import { randomBytes } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { BelayError, messageOf, objectAt, stringifyJson } from '@belay/core';
import type { HelmCluster } from '../cluster/helm-cluster.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import type { History } from './history.ts';
import type { Revision } from './revision.ts';

/** Writes a manifest that `kubectl replace` takes. Only its owner can read it, and it is on disk before this returns. */
export async function backUp(
  { backupFolder: folder, access }: HelmCluster,
  history: History,
  { number, stored }: Revision,
): Promise<string> {
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  const unique = randomBytes(3).toString('hex');
  const path = resolve(folder, `${history.namespace}_${history.name}_v${number}_${time}_${unique}.yaml`);
  const identity = { uid: undefined, resourceVersion: undefined, managedFields: undefined };
  const object = { ...stored, metadata: { ...objectAt(stored, 'metadata'), ...identity } };
  // By the time it is restored, another context may be the current one.
  const connectionFlags = { ...history.connectionFlags, context: access.context };
  const restore = commandsFor({ ...history, connectionFlags }).kubectl('replace', '-f', path);
  const heading = `# Belay backup, format 1. It holds values and Secrets.\n# To restore: ${restore}\n---\n`;
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const text = `${heading}${stringifyJson(object, 2)}\n`;
    await writeFile(path, text, { mode: 0o600, flag: 'wx', flush: true });
    return path;
  } catch (cause) {
    throw new BelayError('BackupFailed', `cannot back up revision ${number}: ${messageOf(cause)}`, {
      remedy: 'Set BELAY_BACKUP_DIR to a folder that you can write to.',
      cause,
    });
  }
}

import { randomBytes } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { BelayError, messageOf, objectAt, stringifyJson, type JsonObject } from '@belay/core';
import { hasStatus, type CallOptions } from '@belay/kube';
import type { HelmCluster } from '../cluster/helm-cluster.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import { recordsIn, type History } from './history.ts';
import { withBody, type Revision } from './revision.ts';

export interface Edit {
  readonly revision: Revision;
  readonly body: JsonObject;
}

/** The edit that sets these fields of `info`, such as the status. */
export function withInfo(revision: Revision, fields: JsonObject): Edit {
  const { body } = revision;
  return { revision, body: { ...body, info: { ...objectAt(body?.info), ...fields } } };
}

/**
 * Backs the record up, then writes it unless it has changed since it was read. `written` is false when it
 * has, which may also be this write's own doing after a lost reply: read again and see.
 */
export async function editRecord(
  cluster: HelmCluster,
  history: History,
  { revision, body }: Edit,
  calls: CallOptions,
): Promise<{ written: boolean; backup: string }> {
  const backup = await backUp(cluster, history, revision);
  const records = await recordsIn(cluster, history.driver, history.namespace, calls);

  try {
    await cluster.client.replace({ ...records, name: revision.objectName }, withBody(revision, body), calls);
    return { written: true, backup };
  } catch (error) {
    if (hasStatus(error, 404, 409)) return { written: false, backup };
    if (!hasStatus(error, 403)) throw error;
    const remedy = `Get the right to update ${records.resource.plural} in ${history.namespace}.`;
    throw new BelayError('ApiRefused', error.reason, { object: error.object, remedy, cause: error });
  }
}

/** Writes a manifest that `kubectl replace` takes. Only its owner can read it, and it is on disk before this returns. */
async function backUp(
  { backupFolder: folder, context }: HelmCluster,
  history: History,
  { number, stored }: Revision,
): Promise<string> {
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  const unique = randomBytes(3).toString('hex');
  const path = resolve(folder, `${history.namespace}_${history.name}_v${number}_${time}_${unique}.yaml`);
  const identity = { uid: undefined, resourceVersion: undefined, managedFields: undefined };
  const object = { ...stored, metadata: { ...objectAt(stored, 'metadata'), ...identity } };
  // By the time it is restored, another context may be the current one.
  const connectionFlags = { ...history.connectionFlags, context };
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

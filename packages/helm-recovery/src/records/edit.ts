import { randomBytes } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { BelayError, messageOf, objectAt, stringifyJson, textAt, type JsonObject } from '@belay/core';
import { hasStatus, type CallOptions } from '@belay/kube';
import type { HelmCluster } from '../cluster/helm-cluster.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import { recordsIn, type History } from './history.ts';
import { markedByBelay } from './lineage.ts';
import { descriptionOf, statusOf, withBody, type Revision } from './revision.ts';

export interface Edit {
  readonly revision: Revision;
  readonly body: JsonObject;
}

/** Unlocks a release and touches no object. */
export function markedFailed(revision: Revision): Edit {
  const description = `${markedByBelay}: it was left ${statusOf(revision)}`;
  const info = { ...objectAt(revision.body, 'info'), status: 'failed', description };
  return { revision, body: { ...revision.body, info } };
}

/** An install over an uninstalled release supersedes that first. Cut off there, it leaves one that seems installed. */
export function markedUninstalled(revision: Revision): Edit | undefined {
  if (statusOf(revision) !== 'superseded' || descriptionOf(revision) !== 'superseded by new release')
    return undefined;
  return {
    revision,
    body: { ...revision.body, info: { ...objectAt(revision.body, 'info'), status: 'uninstalled' } },
  };
}

/** Whether a Helm recorded this failure, rather than a Belay that had already looked at its hooks. */
export function failedInHelm(revision: Revision): boolean {
  return statusOf(revision) === 'failed' && !descriptionOf(revision).startsWith(markedByBelay);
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
  const name = textAt(revision.stored, 'metadata', 'name') ?? '';
  try {
    await cluster.client.replace({ ...records, name }, withBody(revision, body), calls);
    return { written: true, backup };
  } catch (error) {
    if (hasStatus(error, 404, 409)) return { written: false, backup };
    if (!hasStatus(error, 403)) throw error;
    const remedy = `Get the right to update ${records.resource.plural} in ${history.namespace}.`;
    throw new BelayError('ApiRefused', error.reason, { object: error.object, remedy, cause: error });
  }
}

/** A manifest that `kubectl replace` takes, readable by its owner alone and on disk before this returns. */
async function backUp(
  { backupFolder: folder, context }: HelmCluster,
  history: History,
  { number, stored }: Revision,
): Promise<string> {
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  const name = [history.namespace, history.name, `v${number}`, time, randomBytes(3).toString('hex')].join(
    '_',
  );
  const path = resolve(folder, `${name}.yaml`);
  const identity = { uid: undefined, resourceVersion: undefined, managedFields: undefined };
  const object = { ...stored, metadata: { ...objectAt(stored, 'metadata'), ...identity } };
  // By the time it is restored, another context may be the current one.
  const connectionFlags = { ...history.connectionFlags, context };
  const restore = commandsFor({ ...history, connectionFlags }).kubectl('replace', '-f', path);
  const heading = `# Belay backup, format 1. It holds values and Secrets.\n# To restore: ${restore}\n---\n`;
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await writeFile(path, `${heading}${stringifyJson(object, 2)}\n`, {
      mode: 0o600,
      flag: 'wx',
      flush: true,
    });
    return path;
  } catch (cause) {
    throw new BelayError('BackupFailed', `cannot back up revision ${number}: ${messageOf(cause)}`, {
      remedy: 'Set BELAY_BACKUP_DIR to a folder that you can write to.',
      cause,
    });
  }
}

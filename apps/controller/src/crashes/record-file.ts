// The file in which a process that is about to crash names the workflows that it is working on.
import { renameSync, writeFileSync } from 'node:fs';
import type { CrashRecord } from '@belay/reconciler';

export const recordVersion = 1;

/** It is synchronous, since the process may have no further turn. */
export function writeRecord(path: string, record: CrashRecord): void {
  writeFileSync(`${path}.new`, JSON.stringify({ version: recordVersion, ...record }));
  renameSync(`${path}.new`, path);
}

import { createHash } from 'node:crypto';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { BelayError, checkShape, stringifyJson, systemCodeOf, tryParseJson } from '@belay/core';
import * as z from 'zod/mini';
import type { FleetMember } from './member.ts';

const recordSchema = z.strictObject({
  format: z.literal(1),
  /** By `NAMESPACE/NAME`. */
  revisions: z.record(z.string(), z.string()),
  readyAt: z.number(),
});

/** Since when, in epoch milliseconds, exactly these revisions of a cluster's releases have been ready. */
export type ReadySince = Omit<z.infer<typeof recordSchema>, 'format'>;

/** The record after a run, which may have had only some of the releases. What is known of the others is kept. */
export function readySince(
  before: ReadySince | undefined,
  { revisions, changed, now }: Pick<ReadySince, 'revisions'> & { changed: boolean; now: number },
): ReadySince {
  const isSame = Object.entries(revisions).every(([release, at]) => before?.revisions[release] === at);
  return {
    revisions: { ...before?.revisions, ...revisions },
    readyAt: before && isSame && !changed ? Math.min(before.readyAt, now) : now,
  };
}

/** The file by which a rerun continues a cluster's pause. Without it, or if it is damaged, the whole pause is repeated. */
export class ReadyRecord {
  readonly #path: string;

  constructor(planFile: string, { context, cluster }: FleetMember) {
    const key = stringifyJson([planFile, context, cluster.access.endpoint.server]);
    const state = process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state');
    this.#path = join(state, 'belay', 'pauses', `${createHash('sha256').update(key).digest('hex')}.json`);
  }

  /** Reads it and removes it, so that it cannot outlast a change that is cut short. */
  async take(): Promise<ReadySince | undefined> {
    const text = await readFile(this.#path, 'utf8').catch(() => undefined);
    if (text === undefined) return undefined;
    await rm(this.#path, { force: true }).catch((cause: unknown) => {
      throw new BelayError('StateNotSaved', `cannot remove it (${systemCodeOf(cause)})`, {
        object: this.#path,
        remedy: 'Remove it, or set XDG_STATE_HOME to a folder that you can write to.',
      });
    });
    return checkShape(recordSchema, tryParseJson(text)).value;
  }

  /** Resolves to a warning if it cannot be written. */
  async save({ revisions, readyAt }: ReadySince): Promise<string | undefined> {
    try {
      await mkdir(dirname(this.#path), { recursive: true, mode: 0o700 });
      await writeFile(this.#path, stringifyJson({ format: 1, revisions, readyAt }));
      return undefined;
    } catch (error) {
      return `cannot write ${this.#path} (${systemCodeOf(error)}), so a rerun will repeat the whole pause.`;
    }
  }
}

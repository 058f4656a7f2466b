import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { BelayError, checkShape, parseYaml, readTextFile, stringifyJson } from '@belay/core';
import * as z from 'zod/mini';
import { replaceFile } from '../files/atomic-file.ts';

const pair = z.object({ certificate: z.string(), key: z.string() });
const phaseName = z.enum(['trust', 'issue', 'finish']);

const journalSchema = z.object({
  format: z.literal(1),
  /** Names its backups and its restarts. */
  id: z.string().check(z.regex(/^[\w-]+$/)),
  /** The UID of kube-system, where that can be read. */
  cluster: z.optional(z.string()),
  kind: z.enum(['leaves', 'renew', 'replace']),
  authority: z.optional(z.object({ name: z.string(), old: z.string(), next: pair })),
  leaves: z.array(z.extend(pair, { name: z.string() })),
  /** The kubeconfig's client certificate, if the authority issued it. */
  admin: z.optional(z.object({ old: pair, next: pair })),
  /** The client certificates that it issued in the kubeconfigs under `trustedBy`. */
  clients: z.optional(z.array(z.object({ old: z.string(), next: pair }))),
  /** The one to run next. */
  phase: phaseName,
  /** How far that has come. */
  hooksRun: z.array(phaseName),
  /** Digests of its releases' objects from before it changed them. */
  before: z.optional(z.record(z.string(), z.string())),
  /** Those seen to hold a certificate of the new authority. Their requests are kept for only an hour. */
  nodes: z.array(z.string()),
});

/** A rotation that is under way: all its material, made once, and how far it has come. */
export type Journal = z.infer<typeof journalSchema>;
export type PhaseName = z.infer<typeof phaseName>;
export type PemPair = z.infer<typeof pair>;

export function newId(now: number): string {
  return `${new Date(now).toISOString().replace(/[-:]|\.\d+/g, '')}-${randomBytes(2).toString('hex')}`;
}

const endedSchema = z.object({ format: z.literal(1), finished: z.optional(z.string()) });

/** `.belay` beside the plan, so that it goes wherever the authority's key does. */
export class JournalFile {
  readonly path: string;
  readonly #folder: string;

  constructor(planFile: string) {
    this.#folder = join(dirname(resolve(planFile)), '.belay');
    this.path = join(this.#folder, `${basename(planFile)}.rotation.json`);
  }

  /** `finished` names the authority whose replacement was the last thing to end. */
  async read(): Promise<{ readonly journal?: Journal; readonly finished?: string | undefined }> {
    if (!existsSync(this.path)) return {};
    const stored = parseYaml(await readTextFile(this.path))[0]?.value;
    const ended = checkShape(z.strictObject(endedSchema.shape), stored).value;
    if (ended !== undefined) return { finished: ended.finished };
    const { value } = checkShape(journalSchema, stored);
    if (value !== undefined) return { journal: value };
    throw new BelayError('UnreadableFile', 'this is not a rotation journal in format 1', {
      object: this.path,
      remedy: 'It may hold the only copy of new keys: use the Belay that wrote it, or restore it.',
    });
  }

  async makeFolder(): Promise<void> {
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    await writeFile(join(this.#folder, '.gitignore'), '*\n');
  }

  async save(journal: Journal): Promise<void> {
    await this.makeFolder();
    await replaceFile(this.path, `${stringifyJson(journal, 2)}\n`, { secret: true });
  }

  /** Drops the keys, which are in their places by now. */
  async end({ kind, authority }: Journal): Promise<void> {
    const finished = kind === 'replace' ? authority?.name : undefined;
    await replaceFile(this.path, `${stringifyJson({ format: 1, finished })}\n`, { secret: true });
  }

  backupOf(file: string, { id }: Pick<Journal, 'id'>): string {
    return join(this.#folder, 'backups', id, encodeURIComponent(file));
  }
}

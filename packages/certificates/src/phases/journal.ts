import { randomBytes, type X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { BelayError, checkShape, parseYaml, readTextFile, stringifyJson } from '@belay/core';
import * as z from 'zod/mini';
import { replaceFile } from '../files/atomic-file.ts';
import { parseChain } from '../x509/pem.ts';

const pair = z.object({ certificate: z.string(), key: z.string() });
const phaseName = z.enum(['trust', 'issue', 'finish']);

const journalSchema = z.object({
  /** Format 2 adds `signingKey`, `filled` and the names of clients. */
  format: z.literal([1, 2]),
  /** Appears in the names of backups and in restart annotations. */
  id: z.string().check(z.regex(/^[\w-]+$/)),
  /** The UID of kube-system, where that can be read. */
  cluster: z.optional(z.string()),
  kind: z.enum(['leaves', 'renew', 'replace', 'serviceAccountKey']),
  authority: z.optional(z.object({ name: z.string(), old: z.string(), next: pair })),
  /** The private keys, and when the API server was seen to sign with the new one, by its own clock. */
  signingKey: z.optional(z.object({ old: z.string(), next: z.string(), switchedAt: z.optional(z.number()) })),
  /** The bundles in values that were empty, and that get their authority with the leaves. By `describeLocation`. */
  filled: z.optional(z.array(z.string())),
  leaves: z.array(z.extend(pair, { name: z.string() })),
  /** The admin kubeconfig's client certificate, if the authority issued it. */
  admin: z.optional(z.object({ old: pair, next: pair })),
  /** The client certificates that the authority issued in the kubeconfigs under `trustedBy`. */
  clients: z.optional(z.array(z.object({ name: z.optional(z.string()), old: z.string(), next: pair }))),
  /** The phase to run next. */
  phase: phaseName,
  /** The hooks that this phase has completed. */
  hooksRun: z.array(phaseName),
  /** Digests of the releases' objects from before this phase changed them. */
  before: z.optional(z.record(z.string(), z.string())),
  /** The nodes seen to have a certificate of the new authority. Kubernetes keeps their CSRs for only an hour. */
  nodes: z.array(z.string()),
});

/** A rotation that is under way: its new certificates and keys, which are made only once, and its progress. */
export type Journal = z.infer<typeof journalSchema>;
export type PhaseName = z.infer<typeof phaseName>;
export type ClientRenewal = NonNullable<Journal['clients']>[number];

export interface StoredRotation {
  readonly journal?: Journal | undefined;
  /** What the last rotation to end has replaced, as `replacedBy` gives it. */
  readonly finished?: string | undefined;
}

export const signingKeyName = 'the service-account key';

/** The authority or key that a rotation replaces in three phases. Undefined for one that has a single phase. */
export function replacedBy({ kind, authority }: Journal): string | undefined {
  return kind === 'serviceAccountKey' ? signingKeyName : kind === 'replace' ? authority?.name : undefined;
}

export function journalCertificate(pem: string): X509Certificate {
  return parseChain(pem, 'the journal')[0];
}

export function newRotationId(now: number): string {
  return `${new Date(now).toISOString().replace(/[-:]|\.\d+/g, '')}-${randomBytes(2).toString('hex')}`;
}

/** Where Belay keeps an authority's key that had no file, from the plan. The folder is private, and ignored by git. */
export function keyFileFor(authority: string): string {
  return `.belay/keys/${authority}.key`;
}

const endedSchema = z.strictObject({ format: z.literal(1), finished: z.optional(z.string()) });

/** The journal is kept in `.belay` beside the plan, so that it goes wherever the authority's key does. */
export class JournalFile {
  readonly path: string;
  readonly #folder: string;

  constructor(planFile: string) {
    this.#folder = join(dirname(resolve(planFile)), '.belay');
    this.path = join(this.#folder, `${basename(planFile)}.rotation.json`);
  }

  async read(): Promise<StoredRotation> {
    if (!existsSync(this.path)) return {};
    const stored = parseYaml(await readTextFile(this.path))[0]?.value;
    const ended = checkShape(endedSchema, stored).value;
    if (ended !== undefined) return { finished: ended.finished };
    const { value } = checkShape(journalSchema, stored);
    if (value !== undefined) return { journal: value };
    throw new BelayError('UnreadableFile', 'this is not a rotation journal in format 1 or 2', {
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

  /** Removes the keys from the journal, since they have been delivered. */
  async end(journal: Journal): Promise<void> {
    const finished = replacedBy(journal);
    await replaceFile(this.path, `${stringifyJson({ format: 1, finished })}\n`, { secret: true });
  }

  backupOf(file: string, rotationId: string): string {
    return join(this.#folder, 'backups', rotationId, encodeURIComponent(file));
  }
}

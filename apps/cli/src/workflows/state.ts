import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import {
  BelayError,
  checkShape,
  goJson,
  isJsonObject,
  messageOf,
  stringifyJson,
  tryParseJson,
  type JsonObject,
} from '@belay/core';
import { readStatus, type WorkflowSnapshot, type WorkflowStatus } from '@belay/workflow';
import { readFile, writeFile } from 'atomically';
import * as z from 'zod/mini';

const textMap = z.record(z.string(), z.string());

const contextSchema = z.object({ name: z.string(), server: z.string(), namespace: z.string() });

/** Where a kubeconfig context led when a step first used it. */
export type UsedContext = z.infer<typeof contextSchema>;

const stateSchema = z.object({
  format: z.literal(1),
  /** A hash of the Workflow as it was given, with its parameters. */
  digest: z.string(),
  server: z.string(),
  /** Those that steps have named with `belay/cluster`. */
  contexts: z.optional(z.array(contextSchema)),
  identity: z.object({
    name: z.string(),
    namespace: z.string(),
    uid: z.string(),
    creationTimestamp: z.string(),
  }),
  /** The process that is running it. */
  holder: z.optional(z.object({ host: z.string(), pid: z.int() })),
  shutdown: z.optional(z.enum(['Stop', 'Terminate'])),
  annotations: textMap,
  status: z.custom<JsonObject>(isJsonObject),
});

export type RunHeader = Pick<z.infer<typeof stateSchema>, 'digest' | 'server' | 'identity' | 'shutdown'>;

export interface SavedRun extends RunHeader {
  readonly annotations: Readonly<Record<string, string>>;
  readonly status: WorkflowStatus;
}

export function digestOf(document: JsonObject): string {
  return createHash('sha256').update(goJson(document)).digest('hex');
}

/** `--state`: one run's progress. It holds outputs, so only its owner may read it. */
export class StateFile {
  readonly path: string;
  readonly #contexts = new Map<string, UsedContext>();
  /** What the file holds, or is about to. */
  #state: object | undefined;
  #contextsSaved: Promise<void> | undefined;

  constructor(path: string) {
    this.path = path;
  }

  /** Undefined when there is none yet. Rejects if it belongs to another workflow, or another process is using it. */
  async read(digest: string): Promise<SavedRun | undefined> {
    const text = existsSync(this.path)
      ? await readFile(this.path, 'utf8').catch((error: unknown) => this.#refuse(messageOf(error)))
      : '';
    if (text.trim() === '') return undefined;
    const { value } = checkShape(stateSchema, tryParseJson(text));
    const status = value && readStatus(value.status).status;
    if (value === undefined || status === undefined)
      return this.#refuse('this is not a state file in format 1');
    if (value.holder && isAlive(value.holder)) {
      throw new BelayError('Busy', `another belay run (process ${value.holder.pid}) is using it`, {
        object: this.path,
        remedy: 'Wait for it, or stop it.',
      });
    }
    if (value.digest !== digest) return this.#refuse('it is of another workflow, or of other parameters');
    this.#state = value;
    for (const context of value.contexts ?? []) this.#contexts.set(context.name, context);
    return { ...value, status };
  }

  async save(
    header: RunHeader,
    { annotations, status }: Pick<WorkflowSnapshot, 'annotations' | 'status'>,
  ): Promise<void> {
    const { digest, server, identity, shutdown } = header;
    const holder = status.finishedAt ? undefined : { host: hostname(), pid: process.pid };
    this.#state = { format: 1, digest, server, identity, holder, shutdown, annotations, status };
    await this.#write();
  }

  /** Resolves once the file has the context, so that no step acts in a cluster that a rerun does not know of. */
  async saveContext(context: UsedContext): Promise<void> {
    if (!this.#contexts.has(context.name)) {
      this.#contexts.set(context.name, context);
      this.#contextsSaved = this.#state && this.#write();
    }
    await this.#contextsSaved;
  }

  /** Rejects unless each context that the run has used still leads to the same place. */
  async expectContexts(locate: (name: string) => Promise<UsedContext>): Promise<void> {
    for (const { name, server, namespace } of this.#contexts.values()) {
      const now = await locate(name);
      if (now.server !== server || now.namespace !== namespace)
        this.#refuse(
          `in its run, the context ${name} led to the namespace ${namespace} on ${server}, and now it leads to ${now.namespace} on ${now.server}`,
          'Restore that context, or name another file to start anew.',
        );
    }
  }

  /** Writes to one path are made in the order of the calls. */
  async #write(): Promise<void> {
    const contexts = this.#contexts.size > 0 ? [...this.#contexts.values()] : undefined;
    const text = `${stringifyJson({ ...this.#state, contexts })}\n`;
    await writeFile(this.path, text, { mode: 0o600 }).catch((cause: unknown) => {
      throw new BelayError('StateNotSaved', messageOf(cause), {
        object: this.path,
        remedy: 'Make it writable, then run the same command again.',
        cause,
      });
    });
  }

  expectCluster({ server, identity }: RunHeader, actual: string, namespace: string): void {
    if (server !== actual || identity.namespace !== namespace)
      this.#refuse(`it is of a run in the namespace ${identity.namespace} on ${server}`);
  }

  #refuse(
    reason: string,
    remedy = 'Repeat the command that made it, or name another file to start anew.',
  ): never {
    throw new BelayError('Usage', reason, { object: this.path, remedy });
  }
}

function isAlive({ host, pid }: { host: string; pid: number }): boolean {
  try {
    return host === hostname() && pid > 0 && pid !== process.pid && process.kill(pid, 0);
  } catch {
    return false;
  }
}

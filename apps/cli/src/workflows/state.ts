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

const stateSchema = z.object({
  format: z.literal(1),
  /** A hash of the Workflow as it was given, with its parameters. */
  digest: z.string(),
  server: z.string(),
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
    return { ...value, status };
  }

  async save(
    header: RunHeader,
    { annotations, status }: Pick<WorkflowSnapshot, 'annotations' | 'status'>,
  ): Promise<void> {
    const { digest, server, identity, shutdown } = header;
    const holder = status.finishedAt ? undefined : { host: hostname(), pid: process.pid };
    const state = { format: 1, digest, server, identity, holder, shutdown, annotations, status };
    await writeFile(this.path, `${stringifyJson(state)}\n`, { mode: 0o600 }).catch((cause: unknown) => {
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

  #refuse(reason: string): never {
    throw new BelayError('Usage', reason, {
      object: this.path,
      remedy: 'Repeat the command that made it, or name another file to start anew.',
    });
  }
}

function isAlive({ host, pid }: { host: string; pid: number }): boolean {
  try {
    return host === hostname() && pid > 0 && pid !== process.pid && process.kill(pid, 0);
  } catch {
    return false;
  }
}

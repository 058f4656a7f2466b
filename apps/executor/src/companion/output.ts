import { appendFileSync, openSync } from 'node:fs';
import { maxOutputBytes } from '@belay/workflow';
import type { Listeners } from './wrapper.ts';

/** What is kept of a command's streams: the end of standard output for its result, and both in a file for the archive. */
export class Output {
  readonly #keepsResult: boolean;
  readonly #logPath: string | undefined;
  #logFile: number | undefined;
  #chunks: Buffer[] | undefined;
  #size = 0;

  constructor(keepsResult: boolean, logPath: string | undefined) {
    this.#keepsResult = keepsResult;
    this.#logPath = logPath;
  }

  get stdout(): Buffer | undefined {
    return this.#chunks && Buffer.concat(this.#chunks);
  }

  /** Undefined if the command never ran. */
  get log(): string | undefined {
    return this.#logFile === undefined ? undefined : this.#logPath;
  }

  /** For one try. */
  listen(): Listeners {
    if (this.#logPath !== undefined) this.#logFile ??= openSync(this.#logPath, 'w');
    const file = this.#logFile;
    const chunks = (this.#chunks = this.#keepsResult ? [] : undefined);
    this.#size = 0;
    const stderr = file === undefined ? undefined : (chunk: Buffer): void => appendFileSync(file, chunk);
    const stdout = (chunk: Buffer): void => {
      stderr?.(chunk);
      if (this.#chunks) this.#keep(this.#chunks, chunk);
    };
    return { ...((chunks ?? stderr) && { stdout }), ...(stderr && { stderr }) };
  }

  #keep(chunks: Buffer[], chunk: Buffer): void {
    chunks.push(chunk);
    if ((this.#size += chunk.length) < 2 * maxOutputBytes) return;
    // One byte may be a trailing newline, and one more shows that the limit is passed.
    this.#chunks = [Buffer.concat(chunks).subarray(-(maxOutputBytes + 2))];
    this.#size = maxOutputBytes + 2;
  }
}

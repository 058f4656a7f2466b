import { mkdtempSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BelayError, systemCodeOf } from '@belay/core';
import { Watchdog, type HelmSignals } from '../process/watchdog-client.ts';
import type { Environment, HelmExit } from '../process/watchdog-protocol.ts';
import type { HelmVersion } from './version.ts';

/** GOGC at twice Go's default saves a tenth of Helm's time, and costs about 20 MB. */
const gcPercent = '200';

export interface HelmCall extends HelmSignals {
  readonly env?: Environment | undefined;
  readonly stdin?: string | undefined;
  /** Whether the command changes a release, and so must be killed if Belay's heartbeat stops. */
  readonly writes?: boolean | undefined;
}

export interface ProgramCall extends Pick<HelmSignals, 'signal'> {
  readonly cwd: string;
  readonly env: Environment;
}

/** The real `helm` program, aimed at one cluster. Every command but `helm version` runs under the watchdog. */
export class Helm {
  /** Rejects unless this is a Helm that Belay can drive. Asking takes a while, so other calls need not wait for it. */
  readonly version: Promise<HelmVersion>;
  readonly #watchdog: Watchdog;
  readonly #folder: string;
  readonly #flags: readonly string[];
  readonly #env: Environment;

  constructor(flags: readonly string[], env: Environment, version: Promise<HelmVersion>) {
    try {
      this.#folder = mkdtempSync(join(tmpdir(), 'belay-helm-'));
    } catch (cause) {
      const reason = `cannot make a temporary folder there (${systemCodeOf(cause)})`;
      const remedy = 'Set TMPDIR to a folder that you can write to.';
      throw new BelayError('Usage', reason, { object: tmpdir(), remedy, cause });
    }
    this.#flags = flags;
    // With debugging on, Helm prints values and rendered Secrets.
    this.#env = { ...env, GOGC: env.GOGC ?? gcPercent, HELM_DEBUG: 'false', NO_COLOR: '1' };
    this.version = version;
    this.#watchdog = new Watchdog(this.#folder);
  }

  /** The operands come after `--`, so that none can be taken for a flag. Rejects only if aborted. */
  async run(words: readonly string[], operands: readonly string[], call: HelmCall = {}): Promise<HelmExit> {
    const { stdin, writes = false } = call;
    const args = [...words, ...this.#flags, '--', ...operands];
    const request = { args, env: { ...this.#env, ...call.env }, stdin, writes };
    const exit = await this.#watchdog.run(request, call);
    call.kill?.throwIfAborted();
    call.signal?.throwIfAborted();
    return exit.startError ? { ...exit, stderr: `helm did not start: ${exit.startError}` } : exit;
  }

  /** Runs another program under the same watchdog, with no shell and no input. */
  runProgram([name = '', ...args]: readonly string[], { cwd, env, signal }: ProgramCall): Promise<HelmExit> {
    const request = { program: { name, cwd }, args, env, stdin: undefined, writes: false };
    return this.#watchdog.run(request, { signal });
  }

  /** A new private folder. It is removed on close, and also if Belay is killed. */
  scratch(): Promise<string> {
    return mkdtemp(join(this.#folder, 'inputs-'));
  }

  close(): void {
    this.#watchdog.close();
  }
}

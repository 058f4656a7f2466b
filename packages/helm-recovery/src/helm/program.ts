import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BelayError, systemCodeOf } from '@belay/core';
import { spawnHelm } from '../helm-process.ts';
import { Watchdog, type Reins } from '../watchdog-client.ts';
import type { Exit } from '../watchdog-protocol.ts';

type Environment = Readonly<Record<string, string | undefined>>;

export interface HelmVersion {
  readonly major: number;
  /** `--labels` and `--dry-run=server` came with 3.13. */
  readonly takesLabels: boolean;
  /** Since 3.18, `--take-ownership` also brings custom resources in line with the manifest. */
  readonly mergesAdopted: boolean;
}

export interface HelmCall extends Reins {
  readonly env?: Environment | undefined;
  readonly stdin?: string | undefined;
  /** Whether it changes a release, and so must not run on without Belay. */
  readonly writes?: boolean | undefined;
}

/** The real `helm` program, aimed at one cluster. Whatever could reach that, or wait for anything, runs under the watchdog. */
export class Helm {
  /** Rejects unless this is a Helm that Belay can drive. Asking takes a while, so other calls need not wait for it. */
  readonly version: Promise<HelmVersion>;
  readonly #watchdog: Watchdog;
  readonly #folder: string;
  readonly #flags: readonly string[];
  readonly #env: Environment;

  static async start(flags: readonly string[], env: Environment): Promise<Helm> {
    const folder = await mkdtemp(join(tmpdir(), 'belay-helm-')).catch((cause: unknown) => {
      throw new BelayError('Usage', `cannot make a temporary folder there (${systemCodeOf(cause)})`, {
        object: tmpdir(),
        remedy: 'Set TMPDIR to a folder that you can write to.',
        cause,
      });
    });
    return new Helm(folder, flags, env);
  }

  private constructor(folder: string, flags: readonly string[], userEnv: Environment) {
    // With debugging on, Helm prints values and rendered Secrets.
    const env = { ...userEnv, HELM_DEBUG: 'false', NO_COLOR: '1' };
    this.#folder = folder;
    this.#flags = flags;
    this.#env = env;
    const args = ['version', '--template={{.Version}}'];
    this.version = spawnHelm({ args, env, stdin: undefined }).ended.then(versionIn);
    this.version.catch(() => {});
    this.#watchdog = new Watchdog(folder);
  }

  /** The operands come after `--`, so that none can be taken for a flag. Rejects only if aborted. */
  async run(words: readonly string[], operands: readonly string[], call: HelmCall = {}): Promise<Exit> {
    const { stdin, writes = false } = call;
    const args = [...words, ...this.#flags, '--', ...operands];
    const order = { args, env: { ...this.#env, ...call.env }, stdin, writes };
    const exit = await this.#watchdog.run(order, call);
    call.kill?.throwIfAborted();
    call.signal?.throwIfAborted();
    return exit.startError ? { ...exit, stderr: `helm did not start: ${exit.startError}` } : exit;
  }

  /** A new private folder. It is removed on close, and also if Belay is killed. */
  scratch(): Promise<string> {
    return mkdtemp(join(this.#folder, 'inputs-'));
  }

  close(): Promise<void> {
    return this.#watchdog.close();
  }
}

function versionIn({ stdout, stderr, startError }: Exit): HelmVersion {
  const [, major = 0, minor = 0] = /^v?(\d+)\.(\d+)/m.exec(stdout)?.map(Number) ?? [];
  if (major === 3 || major === 4)
    return { major, takesLabels: major === 4 || minor >= 13, mergesAdopted: major === 4 || minor >= 18 };
  const reason =
    startError === 'ENOENT'
      ? 'there is no helm on PATH'
      : `the helm on PATH is not Helm 3 or 4 (${startError ?? (stdout || stderr).trim().slice(0, 200)})`;
  throw new BelayError('HelmMissing', reason, {
    remedy: 'Install Helm 3 or 4: https://helm.sh/docs/intro/install/',
  });
}

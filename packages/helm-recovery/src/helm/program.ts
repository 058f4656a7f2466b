import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BelayError } from '@belay/core';
import { Watchdog, type Reins } from '../watchdog-client.ts';
import type { Exit } from '../watchdog-protocol.ts';

type Environment = Readonly<Record<string, string | undefined>>;

export interface HelmVersion {
  readonly major: number;
  /** `--labels` and `--dry-run=server` came with 3.13. */
  readonly takesLabels: boolean;
}

export interface HelmCall extends Reins {
  readonly env?: Environment | undefined;
  readonly stdin?: string | undefined;
  /** Whether it changes a release, and so must not run on without Belay. */
  readonly writes?: boolean | undefined;
}

/** The real `helm` program, always aimed at one cluster, and always under the watchdog. */
export class Helm {
  readonly version: HelmVersion;
  readonly #watchdog: Watchdog;
  readonly #folder: string;
  readonly #flags: readonly string[];
  readonly #env: Environment;

  static async start(flags: readonly string[], userEnv: Environment): Promise<Helm> {
    // With debugging on, Helm prints values and rendered Secrets.
    const env = { ...userEnv, HELM_DEBUG: 'false', NO_COLOR: '1' };
    const folder = await mkdtemp(join(tmpdir(), 'belay-helm-'));
    const watchdog = new Watchdog(folder);
    try {
      const args = ['version', '--template={{.Version}}'];
      const version = versionIn(await watchdog.run({ args, env, stdin: undefined, writes: false }, {}));
      return new Helm(version, { watchdog, folder }, flags, env);
    } catch (error) {
      await watchdog.close();
      throw error;
    }
  }

  private constructor(
    version: HelmVersion,
    home: { watchdog: Watchdog; folder: string },
    flags: readonly string[],
    env: Environment,
  ) {
    this.version = version;
    this.#watchdog = home.watchdog;
    this.#folder = home.folder;
    this.#flags = flags;
    this.#env = env;
  }

  /** The operands come after `--`, so that none can be taken for a flag. Rejects only if aborted. */
  async run(words: readonly string[], operands: readonly string[], call: HelmCall = {}): Promise<Exit> {
    const { stdin, writes = false } = call;
    const args = [...words, ...this.#flags, '--', ...operands];
    const exit = await this.#watchdog.run({ args, env: { ...this.#env, ...call.env }, stdin, writes }, call);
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
  if (major === 3 || major === 4) return { major, takesLabels: major === 4 || minor >= 13 };
  const reason =
    startError === 'ENOENT'
      ? 'there is no helm on PATH'
      : `the helm on PATH is not Helm 3 or 4 (${startError ?? (stdout || stderr).trim().slice(0, 200)})`;
  throw new BelayError('HelmMissing', reason, {
    remedy: 'Install Helm 3 or 4: https://helm.sh/docs/intro/install/',
  });
}

import { BelayError } from '@belay/core';
import { spawnGroup } from '../process/spawn.ts';
import type { Environment, HelmExit } from '../process/watchdog-protocol.ts';

export interface HelmVersion {
  readonly major: number;
  /** `--labels` and `--dry-run=server` came with 3.13. */
  readonly takesLabels: boolean;
  /** Since 3.18, `--take-ownership` also brings custom resources in line with the manifest. */
  readonly mergesAdopted: boolean;
}

/** Rejects unless the `helm` on this PATH is one that Belay can drive. The result need not be awaited. */
export function askHelmVersion(env: Environment): Promise<HelmVersion> {
  const args = ['version', '--template={{.Version}}'];
  // Garbage collection would take a quarter of the run time of `helm version`.
  const version = spawnGroup({ args, env: { ...env, GOGC: 'off' }, stdin: undefined }).ended.then(versionIn);
  version.catch(() => {});
  return version;
}

function versionIn({ stdout, stderr, startError }: HelmExit): HelmVersion {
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

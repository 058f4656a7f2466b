// A chart's `kubeVersion`, as Helm judges it: by the rules of `sprig.semverCompare`.
import { BelayError } from '@belay/core';
import * as semver from '@belay/core/semver';

export interface Version {
  /** Major, minor and patch. */
  readonly numbers: readonly number[];
  /** What follows the hyphen, such as `eks-123`. Empty for a release. */
  readonly prerelease: string;
}

/** False also if either cannot be read, since Helm then refuses the chart. */
export function satisfies({ numbers, prerelease }: Version, constraint: string): boolean {
  try {
    const version = new semver.Version(numbers.join('.') + (prerelease && `-${prerelease}`));
    return semver.satisfies(version, constraint);
  } catch (error) {
    if (error instanceof BelayError) return false;
    throw error;
  }
}

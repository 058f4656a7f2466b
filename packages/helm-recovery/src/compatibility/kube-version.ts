// The version of Kubernetes that releases are held to: the cluster's own, or one that it is to be upgraded to.
import { BelayError } from '@belay/core';
import { knownMinors } from './removed-apis.ts';
import type { Version } from './version-constraint.ts';

export interface KubeVersion extends Version {
  readonly minor: number;
  /** As the user gave it, for the commands in remedies. Undefined for the cluster's own. */
  readonly asked: string | undefined;
  /** Whether it is a later minor version than the cluster's, so that discovery cannot tell what it serves. */
  readonly isAhead: boolean;
}

/** A cluster is upgraded to a late patch of a minor version, and never to its first. */
const latePatch = 999;

/** From `/version`'s `gitVersion`. Undefined if that is no version. */
export function presentVersion(gitVersion: string): KubeVersion | undefined {
  const version = parse(gitVersion);
  return version && { ...version, asked: undefined, isAhead: false };
}

/** Throws unless the text names a version whose APIs are known. It needs no cluster. */
export function readKubeVersion(text: string): Version & { readonly minor: number } {
  const version = parse(text.trim());
  if (version === undefined) {
    const remedy = 'Write it as 1.34, v1.34.3 or 1.34.3-eks-123.';
    throw new BelayError('Usage', `'${text}' is not a version of Kubernetes`, { remedy });
  }
  const { oldest, newest } = knownMinors;
  if (version.numbers[0] === 1 && version.minor >= oldest && version.minor <= newest) return version;
  const reason = `Kubernetes ${text} is unknown to this Belay, which cannot tell what it would refuse`;
  const remedy = `Give a version from 1.${oldest} to 1.${newest}, or use a newer Belay.`;
  throw new BelayError('Usage', reason, { remedy });
}

/** What the text leaves out is filled in from the cluster, whose vendor will add a suffix to the next version too. */
export function targetVersion(text: string, present: KubeVersion | undefined): KubeVersion {
  const { numbers, minor, prerelease } = readKubeVersion(text);
  if (present && minor < present.minor) {
    const reason = `the cluster already runs Kubernetes 1.${present.minor}, which is later than ${text}`;
    throw new BelayError('Usage', reason, { remedy: 'Give a later version, or leave --kube-version out.' });
  }
  const isAhead = minor !== present?.minor;
  return {
    numbers: [1, minor, numbers[2] ?? (isAhead ? latePatch : (present.numbers[2] ?? 0))],
    minor,
    prerelease: prerelease || (present?.prerelease ?? ''),
    asked: text.trim(),
    isAhead,
  };
}

/** `kubectl version` and vendors also write `1.34+`, `1.34.x` and `v1.34.3+k3s1`. */
function parse(text: string): (Version & { readonly minor: number }) | undefined {
  const found = /^v?(\d+)\.(\d+)(?:\.(\d+)|\.x)?(?:-([\da-z.-]+))?(?:\+[\da-z.-]*)?$/i.exec(text);
  if (found === null) return undefined;
  const [, major, minor, patch, prerelease = ''] = found;
  const numbers = [major, minor, patch].flatMap((part) => (part === undefined ? [] : Number(part)));
  return { numbers, minor: Number(minor), prerelease };
}

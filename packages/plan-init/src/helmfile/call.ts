// Reads the command line that helmfile gave Helm for one release.
import { resolve } from 'node:path';
import { BelayError } from '@belay/core';
import { readHelmCommandLine, type HelmCommandLine, type ReleaseId } from '@belay/helm-recovery';
import type { HelmCall } from './run.ts';

export interface ReleaseCall extends ReleaseId {
  /** What its relative paths start from. */
  readonly folder: string;
  readonly context: string | undefined;
  /** As helmfile's lock file has it. */
  readonly version: string | undefined;
  /** They may be secret. */
  readonly valueFlags: readonly string[];
  /** The post-renderer, and what `args` adds. */
  readonly otherFlags: readonly string[];
  readonly todo: readonly string[];
}

const valueFlag = /^--(values|set(-\w+)?)=/;
/** The flags that a release's settings give too, and those that must not show in a plan. */
const settled =
  /^--(version|devel|enable-dns|skip-schema-validation|insecure-skip-tls-verify|plain-http|debug|username|password)=/;

export function readCall({ folder, args }: HelmCall, defaultNamespace: string): ReleaseCall {
  // These two are for rendering without a cluster.
  const isOffline = (word = ''): boolean => word === '--api-versions' || word === '--kube-version';
  const words = args.filter((word, index) => !isOffline(word) && !isOffline(args[index - 1]));
  const {
    operands: [, name = ''],
    cluster,
    helmArgs,
  } = read(words);
  const others = helmArgs.filter((flag) => !valueFlag.test(flag) && !settled.test(flag));
  const { context, namespace, ...connection } = cluster;
  return {
    name,
    namespace: namespace ?? defaultNamespace,
    folder,
    context,
    version: helmArgs.findLast((flag) => flag.startsWith('--version='))?.slice('--version='.length),
    valueFlags: helmArgs.filter((flag) => valueFlag.test(flag)),
    otherFlags: others.map((flag) =>
      flag.replace(/(?<=^--post-renderer=).*\/.*/, (path) => resolve(folder, path)),
    ),
    todo: Object.values(connection).some(Boolean)
      ? [
          "helmfile's 'args' choose a cluster or a user, which a plan cannot. Give those flags to belay itself.",
        ]
      : [],
  };
}

function read(words: readonly string[]): HelmCommandLine {
  try {
    return readHelmCommandLine(words);
  } catch (cause) {
    const reason = `helmfile gives Helm what no upgrade takes: ${BelayError.from(cause).reason}`;
    throw new BelayError('InvalidManifest', reason, {
      remedy: "Remove it from 'args' or 'templateArgs'. Nothing was written.",
      cause,
    });
  }
}

import type { HelmCluster, HelmCommandLine } from '@belay/helm-recovery';
import { aboutCluster } from '@belay/upgrade-plan';
import type { CommonOptions } from '../options.ts';
import { openHelmCluster } from './cluster.ts';
import { usage } from './policy.ts';

export interface Target {
  /** The command's options for one of several contexts. */
  readonly target: CommonOptions;
}

export type Opened<T> = T & { readonly context: string; readonly connection: HelmCluster };

export interface OpenClusters<T> extends AsyncDisposable {
  readonly all: readonly [Opened<T>, ...Opened<T>[]];
}

/** Reads the kubeconfig for each, so that an unknown context is refused before anything is sent to any. */
export async function openClusters<T extends Target>(
  targets: readonly T[],
  line: HelmCommandLine,
): Promise<OpenClusters<T>> {
  const { token = process.env.HELM_KUBETOKEN, server = process.env.HELM_KUBEAPISERVER } = line.cluster;
  if (targets.length > 1 && (token || server))
    throw usage(
      `${token ? '--kube-token or HELM_KUBETOKEN' : '--kube-apiserver or HELM_KUBEAPISERVER'} is for one cluster, and would be used for all`,
      'Leave it out, so that each context has its own.',
    );
  const opened: Opened<T>[] = [];
  for (const each of targets) {
    const context = each.target.context ?? '';
    const connection = await openHelmCluster(each.target, line).catch((error: unknown) => {
      throw aboutCluster(error, context);
    });
    opened.push({ ...each, context, connection });
  }
  const [first, ...others] = opened;
  if (first === undefined) throw new Error('no cluster was chosen');
  return {
    all: [first, ...others],
    async [Symbol.asyncDispose]() {
      await Promise.all(opened.map(({ connection }) => connection.close()));
    },
  };
}

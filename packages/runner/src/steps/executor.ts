import type { StoreAccess } from '@belay/artifacts';
import type { HelmCluster } from '@belay/helm-recovery';
import type { KubeClient } from '@belay/kube';
import type { StepOptions } from '@belay/resource-step';
import type { StepContext, StepResult } from '@belay/workflow';

/** A cluster that a step acts in, and one identity there. */
export interface StepCluster {
  readonly client: KubeClient;
  readonly helm: () => Promise<HelmCluster>;
}

/** What the built-in steps of one workflow run with. */
export interface StepEnvironment {
  /** For the workflow's own cluster, where its Secrets and ConfigMaps are. */
  readonly client: KubeClient;
  /** Opens the cluster that a `belay/cluster` names, or rejects. The caller closes what it opens. */
  readonly openCluster?: ((name: string) => Promise<StepCluster>) | undefined;
  /** The client's cluster and identity, for Helm. Only a Helm step asks for it. */
  readonly helm?: (() => Promise<HelmCluster>) | undefined;
  /** `stored` says whether the Workflow is an object in the cluster, and so can own others. */
  readonly workflow: {
    readonly name: string;
    readonly namespace: string;
    readonly uid: string;
    readonly stored: boolean;
  };
  /** Honours a step's `--kubeconfig` and `--context`. Only for a process that has nothing but the step's own files. */
  readonly connect?: StepOptions['connect'];
  /** Reads the credentials of a store. Without it, the client does. */
  readonly readStoreSecret?: StoreAccess['readSecret'] | undefined;
  /** Stands in for the artifact repository when there is none. */
  readonly localStore?: StoreAccess['local'];
  readonly lane?: StepOptions['lane'];
  readonly onWarning: (node: string, warning: string) => void;
  readonly onSecret: (value: string) => void;
}

export interface ExecutorContext
  extends Omit<StepEnvironment, 'onWarning'>, Pick<StepContext, 'signal' | 'onProgress' | 'onRunning'> {
  readonly idempotencyKey: string;
  /** Whether an earlier run with this key finished its action, so that only its wait is left. */
  readonly acted: boolean;
  readonly onWarning: (warning: string) => void;
}

/** Carries out one kind of built-in step, in this process. */
export interface StepExecutor<S> {
  /** Whether the step talks to more than the API server. It must then do so from its own pod, not from the controller's. */
  reachesOtherHosts(step: S): boolean;
  /** Whether sending its action a second time, with the same idempotency key, does no harm. */
  isRepeatable(step: S): boolean;
  run(step: S, context: ExecutorContext): Promise<StepResult>;
}

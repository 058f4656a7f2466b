import type { Duplex } from 'node:stream';
import type { Json, JsonObject } from '@belay/core';
import type { KubeClient, RateLimit } from '@belay/kube';
import type { Workflow } from '@belay/workflow';

/** The operator's settings for pods. The fields are those of Argo's controller ConfigMap. */
export interface PodSettings {
  readonly executor: {
    readonly image?: string | undefined;
    readonly imagePullPolicy?: string | undefined;
    readonly resources?: JsonObject | undefined;
    readonly securityContext?: JsonObject | undefined;
    readonly env?: Json[] | undefined;
  };
  /** Goes under the `main` container of every container or script step. */
  readonly mainContainer?: JsonObject | undefined;
  /** Argo's `resourceRateLimit`, which all workflows share. */
  readonly creationRate?: RateLimit | undefined;
  /** Replaces a pod that Kubernetes fails before its step has started. */
  readonly failedPodRestart?:
    | { readonly enabled?: boolean | undefined; readonly maxRestarts?: number | undefined }
    | undefined;
  /** What each image runs when a step names no command. */
  readonly images: ReadonlyMap<string, ImageCommand>;
}

export interface ImageCommand {
  readonly entrypoint?: readonly string[] | undefined;
  readonly cmd?: readonly string[] | undefined;
}

/** What the manifests of one workflow's pods depend on, besides their steps. */
export interface PodOwner {
  readonly workflow: Pick<Workflow, 'metadata'>;
  /** Whether the Workflow is an object in the cluster, and so can own pods. */
  readonly stored: boolean;
  readonly settings: () => PodSettings;
  /** For a workflow with no repository: serves its artifacts to a pod, until the connection closes. */
  readonly serveArtifacts?: ((connection: Duplex) => Promise<void>) | undefined;
}

/** What the pods of one workflow are created and followed with. */
export interface PodEnvironment extends PodOwner {
  readonly client: KubeClient;
  /** Keeps the workflow from being shown as ended until the promise resolves. */
  readonly holdEnding?: ((until: Promise<void>) => void) | undefined;
  readonly onWarning: (node: string, warning: string) => void;
}

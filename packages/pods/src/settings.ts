import type { Json, JsonObject } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import type { Workflow } from '@belay/workflow';

/** What the platform team has said about pods. The fields are those of Argo's controller ConfigMap. */
export interface PodSettings {
  readonly executor: {
    readonly image?: string | undefined;
    readonly imagePullPolicy?: string | undefined;
    readonly resources?: JsonObject | undefined;
    readonly securityContext?: JsonObject | undefined;
    readonly env?: Json[] | undefined;
  };
  /** What each image runs when a step names no command. */
  readonly images: ReadonlyMap<string, ImageCommand>;
}

export interface ImageCommand {
  readonly entrypoint?: readonly string[] | undefined;
  readonly cmd?: readonly string[] | undefined;
}

/** One workflow's pods: who makes them, and how. */
export interface PodHost {
  readonly client: KubeClient;
  readonly workflow: Workflow;
  /** Whether the Workflow is an object in the cluster, and so can own them. */
  readonly stored: boolean;
  readonly settings: () => PodSettings;
  readonly onWarning: (node: string, warning: string) => void;
}

/** On a pod whose deadline was set only to end its sidecars. */
export const mainEndedAnnotation = 'belay/main-ended';

/** An Argo `resource` template, with the output parameters that it reads from its object. */
export interface ResourceStep {
  readonly action: string;
  readonly manifest?: string | undefined;
  readonly flags?: readonly string[] | undefined;
  readonly mergeStrategy?: string | undefined;
  readonly setOwnerReference?: boolean | undefined;
  readonly successCondition?: string | undefined;
  readonly failureCondition?: string | undefined;
  readonly outputs: readonly {
    readonly name: string;
    readonly jsonPath?: string | undefined;
    readonly jqFilter?: string | undefined;
    readonly default?: string | undefined;
  }[];
}

export const actions = ['get', 'create', 'apply', 'delete', 'replace', 'patch'] as const;
export type Action = (typeof actions)[number];

export const mergeStrategies = ['strategic', 'merge', 'json'] as const;
export type MergeStrategy = (typeof mergeStrategies)[number];

export type NodePhase = 'Pending' | 'Running' | 'Succeeded' | 'Skipped' | 'Failed' | 'Error' | 'Omitted';

/** Only Argo's types: its CLI hides any other, and does not retry it. A resource step is a `Pod`. */
export type NodeType = 'Pod' | 'Plugin' | 'Steps' | 'StepGroup' | 'DAG' | 'Retry' | 'Skipped' | 'Suspend';

export type WorkflowPhase = 'Running' | 'Succeeded' | 'Failed' | 'Error';

export type ParameterValue = {
  readonly name: string;
  readonly value: string;
  readonly globalName?: string | undefined;
};

export type Outputs = {
  readonly parameters?: ParameterValue[] | undefined;
  readonly exitCode?: string | undefined;
  readonly result?: string | undefined;
};

export type NodeStatus = {
  readonly id: string;
  readonly name: string;
  readonly displayName: string;
  readonly type: NodeType;
  readonly templateName?: string | undefined;
  readonly templateScope: string;
  /** The enclosing Steps or DAG node. */
  readonly boundaryID?: string | undefined;
  readonly nodeFlag?: { readonly hooked?: boolean; readonly retried?: boolean } | undefined;
  readonly inputs?: { readonly parameters?: ParameterValue[] | undefined } | undefined;
  /** Absent on a node that `argo resubmit --memoized` left to be run. */
  startedAt?: string | undefined;
  /** A step is Running once its pod has started, or its action is done and only a wait is left. */
  phase: NodePhase;
  hostNodeName?: string | undefined;
  message?: string | undefined;
  finishedAt?: string | undefined;
  progress?: string | undefined;
  outputs?: Outputs | undefined;
  /** What runs next, not what is contained. */
  children?: string[] | undefined;
  /** Of a finished Steps or DAG node: the nodes that it ended with. */
  outboundNodes?: string[] | undefined;
};

export type WorkflowStatus = {
  /** Absent on a new workflow, and on one that `argo retry` has reset. */
  readonly phase?: WorkflowPhase | undefined;
  readonly message?: string | undefined;
  readonly startedAt?: string | undefined;
  readonly finishedAt?: string | undefined;
  readonly progress?: string | undefined;
  readonly conditions?: { readonly type: string; readonly status: string }[] | undefined;
  readonly outputs?: Outputs | undefined;
  readonly nodes?: Readonly<Record<string, NodeStatus>> | undefined;
};

export function isFinished({ phase }: NodeStatus): boolean {
  return phase !== 'Pending' && phase !== 'Running';
}

export function isFailure(phase: NodePhase): phase is 'Failed' | 'Error' {
  return phase === 'Failed' || phase === 'Error';
}

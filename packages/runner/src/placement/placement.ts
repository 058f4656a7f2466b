import type { PodEnvironment } from '@belay/pods';
import type { StepValidators } from '@belay/workflow';
import type { StepRunner } from '../loop/runtime.ts';
import type { StepEnvironment } from '../steps/executor.ts';

/** Decides where each step runs, in this process or in a pod, and with whose rights. */
export interface StepPlacement {
  /** Whether the Workflow is an object in the cluster, and so can own other objects. */
  readonly stored: boolean;
  /** The validators for steps under this placement. */
  readonly validators: StepValidators;
  runnerFor(podEnv: PodEnvironment, onSecret: (value: string) => void): StepRunner;
}

export function identityOf({ client, workflow, stored }: PodEnvironment): StepEnvironment['workflow'] {
  const { name = '', uid = '', namespace = client.namespace } = workflow.metadata;
  return { name, uid, namespace, stored };
}

import { BelayError } from '@belay/core';
import type { HelmCluster } from '@belay/helm-recovery';
import type { KubeClient } from '@belay/kube';
import { runResourceStep, undoResourceStep, type StepOptions } from '@belay/resource-step';
import type { HelmStep, HttpStep, ResourceStep, UndoStep } from '@belay/workflow';
import type { SecretReader } from './http/secrets.ts';
import type { StepResult, Supervision } from './run.ts';

export interface InProcessOptions {
  readonly client: KubeClient;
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
  readonly lane?: StepOptions['lane'];
  readonly onWarning: (node: string, warning: string) => void;
  /** Told of each output that was read from a Secret, before anything can use it. */
  readonly onSecret: (value: string) => void;
}

export interface Task {
  readonly node: string;
  readonly mark: string;
  readonly step: ResourceStep | HelmStep | HttpStep | UndoStep;
  /** Whether an earlier run under this mark got as far as waiting. */
  readonly acted: boolean;
}

/** Carries out a step in this process, with one client's rights. */
export async function runInProcess(
  { node, mark, step, acted }: Task,
  supervision: Supervision,
  { client, helm, workflow, connect, lane, onWarning, onSecret }: InProcessOptions,
): Promise<StepResult> {
  const { namespace } = workflow;
  const warn = (warning: string): void => onWarning(node, warning);
  if ('helm' in step) {
    if (helm === undefined) throw new Error('a Helm step was run without a HelmCluster');
    const { runHelmStep } = await import('./helm/step.ts');
    supervision.onRunning();
    return runHelmStep(step, { ...supervision, cluster: await helm(), namespace, onWarning: warn });
  }
  const { signal } = supervision;
  const fetching = async (): Promise<[typeof import('./http/index.ts'), SecretReader]> => {
    const http = await import('./http/index.ts');
    return [http, http.secretsIn(client, namespace, { signal }, onSecret)];
  };
  if ('http' in step) {
    const [{ runHttpStep }, readSecret] = await fetching();
    return runHttpStep(step, readSecret, signal).catch(errorResult);
  }
  let resource = 'undo' in step ? step.undo : step;
  try {
    if (resource.manifestFrom) {
      const [{ downloadText }, readSecret] = await fetching();
      resource = { ...resource, manifest: await downloadText(resource.manifestFrom, { readSecret, signal }) };
    }
  } catch (error) {
    return errorResult(error);
  }
  const options = {
    signal,
    onProgress: supervision.onProgress,
    client,
    namespace,
    mark,
    acted,
    connect,
    lane,
    owner: workflow,
    onActed: supervision.onRunning,
    onWarning: warn,
  };
  const { error, outputs, secrets } = await ('undo' in step
    ? undoResourceStep(resource, step.marks, options)
    : runResourceStep(resource, options));
  secrets.forEach((value) => onSecret(value));
  if (error === undefined) return { phase: 'Succeeded', outputs };
  // Argo reports whatever goes wrong in a resource step as Failed, and `continueOn` relies on that.
  return { phase: error.code === 'Internal' ? 'Error' : 'Failed', message: error.message, outputs };
}

function errorResult(error: unknown): StepResult {
  return { phase: 'Error', message: BelayError.from(error).message };
}

import type { HelmCluster } from '@belay/helm-recovery';
import type { KubeClient } from '@belay/kube';
import { runResourceStep } from '@belay/resource-step';
import type { Workflow } from '@belay/workflow';
import type { Performer } from './run.ts';

export interface InProcessOptions {
  readonly client: KubeClient;
  /** The client's cluster and identity, for Helm. Only a workflow with a Helm step needs it. */
  readonly helm?: HelmCluster | undefined;
  /** Whether the Workflow is an object in the cluster, and so can own others. */
  readonly stored: boolean;
  readonly onWarning: (node: string, warning: string) => void;
  /** Told of each output that was read from a Secret, before anything can use it. */
  readonly onSecret: (value: string) => void;
}

/** Carries out a workflow's steps in this process, with one client's rights. */
export function inProcess({ metadata }: Workflow, options: InProcessOptions): Performer {
  const { client, helm, stored, onWarning, onSecret } = options;
  const { name = '', uid = '', namespace = client.namespace } = metadata;
  return async ({ node, mark, step }, supervision) => {
    const warn = (warning: string): void => onWarning(node, warning);
    if ('helm' in step) {
      if (helm === undefined) throw new Error('a workflow with a Helm step was run without a HelmCluster');
      const { runHelmStep } = await import('./helm/step.ts');
      return runHelmStep(step, { ...supervision, cluster: helm, namespace, onWarning: warn });
    }
    const { error, outputs, secrets } = await runResourceStep(step, {
      ...supervision,
      client,
      namespace,
      mark,
      owner: { name, uid, stored },
      onWarning: warn,
    });
    secrets.forEach((value) => onSecret(value));
    if (error === undefined) return { phase: 'Succeeded', outputs };
    // Argo reports whatever goes wrong in a resource step as Failed, and `continueOn` relies on that.
    return { phase: error.code === 'Internal' ? 'Error' : 'Failed', message: error.message, outputs };
  };
}

import { BelayError } from '@belay/core';
import type { CallOptions, KubeClient } from '@belay/kube';
import { argoVersion, type TemplateFinder } from '@belay/workflow';

/** Finds WorkflowTemplates and ClusterWorkflowTemplates in the cluster. A cluster without their CRD has none. */
export function templatesIn(
  client: KubeClient,
  namespace: string | undefined,
  calls: CallOptions,
): TemplateFinder {
  return async ({ name, clusterScope }) => {
    const kind = clusterScope ? 'ClusterWorkflowTemplate' : 'WorkflowTemplate';
    try {
      const resource = await client.discovery.resolveKind(argoVersion, kind, {
        ...calls,
        retryMissesFor: 0,
      });
      return await client.find({ resource, namespace, name }, { ...calls, retryForever: true });
    } catch (error) {
      if (BelayError.from(error).code === 'UnknownKind') return undefined;
      throw error;
    }
  };
}

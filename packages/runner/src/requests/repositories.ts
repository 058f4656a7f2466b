import { BelayError } from '@belay/core';
import { hasStatus, type CallOptions } from '@belay/kube';
import {
  repositoriesConfigMap,
  repositoryIn,
  usesArtifacts,
  type RepositoryStatus,
  type Workflow,
} from '@belay/workflow';
import type { ConfigMapSource } from './config-maps.ts';

/**
 * The repository that a workflow names, from the first of the namespaces that has it. For one that names none, it is
 * the default of its own namespace, if there is one.
 */
export async function findRepository(
  { client, given }: ConfigMapSource,
  workflow: Workflow,
  namespaces: readonly (string | undefined)[],
  { onWarning, ...calls }: CallOptions & { readonly onWarning: (warning: string) => void },
): Promise<RepositoryStatus | undefined> {
  const { artifactRepositoryRef: reference } = workflow.spec;
  const name = reference?.configMap || repositoriesConfigMap;
  const resource = await client.discovery.resolveKind('v1', 'ConfigMap', calls);
  for (const namespace of new Set(reference ? namespaces : namespaces.slice(0, 1))) {
    try {
      const configMap = given?.get(name) ?? (await client.find({ resource, namespace, name }, calls));
      const found = configMap && repositoryIn(configMap, reference?.key);
      if (found) return found;
    } catch (error) {
      // A repository that Belay cannot read or use must not stop the workflows that need none.
      if (usesArtifacts(workflow) || calls.signal?.aborted) throw error;
      if (!hasStatus(error, 403)) onWarning(`its logs are not archived: ${BelayError.from(error).message}`);
    }
  }
  if (reference === undefined) return undefined;
  const what = reference.key ? `the key '${reference.key}'` : 'a default key';
  throw new BelayError(
    'InvalidWorkflow',
    `failed to find the artifact repository: no ConfigMap '${name}' has ${what}`,
    {
      remedy: 'Create it, or fix spec.artifactRepositoryRef.',
    },
  );
}

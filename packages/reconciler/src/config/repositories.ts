import { BelayError } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import { findRepository } from '@belay/runner';
import { repositoriesConfigMap, usesArtifacts, type RepositoryStatus, type Workflow } from '@belay/workflow';
import type { Dependencies } from '../dependencies.ts';
import { MetadataCache } from '../metadata-cache.ts';
import type { Log } from '../reporting/telemetry.ts';

const relistDelay = 10_000;

/** Watches which namespaces have repositories, so that a workflow in any other need not ask. It never waits for that. */
export function watchRepositories(
  client: KubeClient,
  namespace: string | undefined,
  log: Log,
  signal: AbortSignal,
): Dependencies['mayHaveRepositories'] {
  const cache = new MetadataCache();
  const namespaces = new Set<string | undefined>();
  cache.onChange = (key, { target }) => {
    if (cache.entries.has(key)) namespaces.add(target.namespace);
    else namespaces.delete(target.namespace);
  };
  const onError = ({ message }: BelayError): number => {
    if (!signal.aborted) log.warn({ cause: message }, 'cannot watch artifact repositories');
    return relistDelay;
  };
  const fieldSelector = `metadata.name=${repositoriesConfigMap}`;
  client.discovery
    .resolveKind('v1', 'ConfigMap', { signal })
    .then((resource) =>
      cache.run({ client, collection: { resource, namespace }, fieldSelector, signal, onError }),
    )
    .catch((error: unknown) => onError(BelayError.from(error)));
  return (name) => !cache.isSynced || namespaces.has(name);
}

/** The one that the workflow names, else the default of its namespace, else the controller's. */
export async function repositoryOf(
  workflow: Workflow,
  { client, config, mayHaveRepositories }: Dependencies,
  calls: { readonly signal: AbortSignal; readonly onWarning: (warning: string) => void },
): Promise<RepositoryStatus | undefined> {
  const { namespace } = workflow.metadata;
  const { artifactRepository, ownNamespace = namespace } = config();
  // The watch may not have seen a ConfigMap that was created together with the workflow.
  const mayHaveOwn = mayHaveRepositories(namespace) || usesArtifacts(workflow);
  const own = mayHaveOwn
    ? await findRepository({ client }, workflow, [namespace, ownNamespace], { ...calls, retryForever: true })
    : undefined;
  return own ?? (artifactRepository && { default: true, artifactRepository });
}

import { prepareUpgrade, type HelmCluster, type PreparedUpgrade } from '@belay/helm-recovery';
import { requestOf } from './component.ts';
import { readCredentials, readValues, type ObjectSource } from './references.ts';
import type { Settings } from './settings.ts';

/**
 * Reads a step's chart, and what it takes from the Secrets and ConfigMaps of `source`. Inline values override those.
 * `namespace` is for a release that names none.
 */
export async function prepareHelmStep(
  settings: Settings,
  cluster: HelmCluster,
  { source, namespace }: { readonly source: ObjectSource; readonly namespace: string },
): Promise<PreparedUpgrade> {
  const { valuesFrom = [], credentialsSecret, repo, chart } = settings;
  const request = requestOf(settings);
  const [values, credentials] = await Promise.all([
    Promise.all(valuesFrom.map((item) => readValues(source, item))),
    credentialsSecret === undefined ? undefined : readCredentials(source, credentialsSecret, repo ?? chart),
  ]);
  const all = {
    ...request,
    namespace: settings.namespace ?? namespace,
    values: [...values, ...(request.values ?? [])],
    credentials,
  };
  return prepareUpgrade(cluster, all, source.calls);
}

import { BelayError, describeProblem } from '@belay/core';
import { prepareUpgrade, type HelmCluster, type PreparedUpgrade } from '@belay/helm-recovery';
import type { StepOf } from '@belay/workflow';
import { requestOf } from './component.ts';
import { readCredentials, readValues, type ObjectSource } from './references.ts';
import { readSettings, type Settings } from './settings.ts';

/** Reads a step's chart, and its values from `source`. `namespace` is for a release that names none. */
export async function prepareHelmStep(
  step: StepOf<'helm'>,
  cluster: HelmCluster,
  { source, namespace }: { readonly source: ObjectSource; readonly namespace: string },
): Promise<{ upgrade: PreparedUpgrade; settings: Settings }> {
  const { settings, problems } = readSettings(step.settings);
  if (settings === undefined)
    throw new BelayError(
      'InvalidWorkflow',
      problems.map((problem) => describeProblem(problem, ['plugin', 'helm'])).join('; '),
    );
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
  return { upgrade: await prepareUpgrade(cluster, all, source.calls), settings };
}

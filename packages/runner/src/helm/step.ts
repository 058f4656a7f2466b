import { BelayError, formatPath } from '@belay/core';
import {
  inspectRelease,
  prepareUpgrade,
  upgradeRelease,
  type HelmCluster,
  type UpgradeRequest,
  type UpgradeResult,
} from '@belay/helm-recovery';
import type { HelmStep } from '@belay/workflow';
import type { StepResult, Supervision } from '../run.ts';
import { optionsOf, requestOf } from './component.ts';
import { readCredentials, readValues, type Home } from './references.ts';
import { readSettings, type Settings } from './settings.ts';

export interface HelmStepOptions extends Supervision {
  readonly cluster: HelmCluster;
  /** The Workflow's. */
  readonly namespace: string;
  readonly onWarning: (warning: string) => void;
}

/** A failed step should not hang on the outage that it may have failed of. */
const lastLook = 3000;

/** It needs no mark to be repeated safely: a release that is already current is left alone. */
export async function runHelmStep({ helm }: HelmStep, options: HelmStepOptions): Promise<StepResult> {
  const { cluster, namespace, signal, onProgress, onWarning } = options;
  const { settings, problems } = readSettings(helm);
  if (settings === undefined) {
    const lines = problems.map(
      ({ path, message }) => `${formatPath(['plugin', 'helm', ...path])}: ${message}`,
    );
    return { phase: 'Failed', message: lines.join('; ') };
  }
  const release = { name: settings.name, namespace: settings.namespace ?? namespace };
  try {
    const request = await resolve(settings, {
      client: cluster.client,
      namespace,
      calls: { signal, onWarning },
    });
    const prepared = await prepareUpgrade(cluster, { ...request, ...release }, { signal });
    prepared.warnings.forEach((warning) => onWarning(warning));
    return succeeded(
      await upgradeRelease(prepared, { ...optionsOf(settings), signal, onProgress, onWarning }),
    );
  } catch (thrown) {
    const { code, message } = BelayError.from(thrown);
    const left = signal.aborted
      ? undefined
      : await inspectRelease(cluster, release, { signal: AbortSignal.timeout(lastLook) }).catch(
          () => undefined,
        );
    const outputs = left && { revision: String(left.revision ?? 0), status: left.state };
    return { phase: code === 'Internal' ? 'Error' : 'Failed', message, outputs };
  }
}

export function succeeded({ action, revision, status }: UpgradeResult): StepResult {
  const message =
    action === 'skipped' ? `revision ${revision} is current` : `${action} as revision ${revision}`;
  return { phase: 'Succeeded', message, outputs: { revision: String(revision), status } };
}

/** The request, with what it takes from Secrets and ConfigMaps. Inline values go over those. */
async function resolve(settings: Settings, home: Home): Promise<UpgradeRequest> {
  const { valuesFrom = [], credentialsSecret, repo, chart } = settings;
  const request = requestOf(settings);
  const [values, credentials] = await Promise.all([
    Promise.all(valuesFrom.map((source) => readValues(home, source))),
    credentialsSecret === undefined ? undefined : readCredentials(home, credentialsSecret, repo ?? chart),
  ]);
  return { ...request, values: [...values, ...(request.values ?? [])], credentials };
}

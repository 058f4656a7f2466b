import { describeProblem } from '@belay/core';
import { inspectRelease, upgradeRelease, type UpgradeResult } from '@belay/helm-recovery';
import { resultOfError, type StepOf, type StepResult } from '@belay/workflow';
import type { ExecutorContext } from '../executor.ts';
import { otherCluster } from '../other-cluster.ts';
import { optionsOf } from './component.ts';
import { prepareHelmStep } from './prepare.ts';
import { readSettings } from './settings.ts';

/** How long a failed step may spend on reading its release. The failure may have been an outage. */
const inspectTimeout = 3000;

/** It needs no idempotency key to be repeated safely: a release that is already current is left alone. */
export async function runHelmStep(step: StepOf<'helm'>, context: ExecutorContext): Promise<StepResult> {
  const {
    client,
    workflow: { namespace },
    signal,
    onProgress,
    onWarning,
  } = context;
  const other = step.cluster === undefined ? undefined : await otherCluster(step.cluster, context);
  const { helm } = other ?? context;
  if (helm === undefined) throw new Error('a Helm step was run without a HelmCluster');
  context.onRunning();
  const cluster = await helm();
  const { settings, problems } = readSettings(step.settings);
  if (settings === undefined) {
    const lines = problems.map((problem) => describeProblem(problem, ['plugin', 'helm']));
    return { phase: 'Failed', reason: 'InvalidWorkflow', message: lines.join('; ') };
  }
  const release = {
    name: settings.name,
    namespace: settings.namespace ?? other?.client.namespace ?? namespace,
  };
  try {
    const source = { client, namespace, calls: { signal, onWarning } };
    const prepared = await prepareHelmStep(settings, cluster, { source, namespace: release.namespace });
    prepared.warnings.forEach((warning) => onWarning(warning));
    return succeeded(
      await upgradeRelease(prepared, { ...optionsOf(settings), signal, onProgress, onWarning }),
    );
  } catch (thrown) {
    const left = signal.aborted
      ? undefined
      : await inspectRelease(cluster, release, { signal: AbortSignal.timeout(inspectTimeout) }).catch(
          () => undefined,
        );
    const outputs = left && { revision: String(left.revision ?? 0), status: left.state };
    return { ...resultOfError(thrown, 'Failed'), outputs };
  }
}

export function succeeded({ action, revision, status }: UpgradeResult): StepResult {
  const message =
    action === 'skipped' ? `revision ${revision} is current` : `${action} as revision ${revision}`;
  return { phase: 'Succeeded', message, outputs: { revision: String(revision), status } };
}

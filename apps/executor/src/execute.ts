import { BelayError } from '@belay/core';
import { KubeClient, loadAccess } from '@belay/kube';
import {
  interruptedExitCode,
  isFinal,
  readTask,
  reportKeyVariable,
  reportPrefix,
  seal,
  taskResultFields,
  terminationMessage,
  type TaskOf,
} from '@belay/pods';
import { executeStep } from '@belay/runner';
import type { StepResult } from '@belay/workflow';
import { failedExitCode, type Exit } from './exit.ts';
import { log, logSoFar, print } from './log.ts';
import type { OtherCluster } from './other-cluster.ts';
import { Reporter } from './reporter.ts';
import { readMountedSecret } from './store-access.ts';

/** Runs the pod's step as its service account, and reports on it. An interrupted step reports only its progress. */
export async function execute(podEnv: NodeJS.ProcessEnv, signal: AbortSignal): Promise<Exit> {
  const task = readTask('execute', podEnv);
  // The step's own KUBECONFIG, if it has one, must not send the report elsewhere.
  const env = { ...podEnv, KUBECONFIG: undefined };
  const client = new KubeClient(await loadAccess({ env }), { knownReachable: true });
  await using helm =
    task.step.kind === 'helm' && task.step.cluster === undefined
      ? await (await import('@belay/helm-recovery')).HelmCluster.open({ env })
      : undefined;
  const reporter = new Reporter(client, task, signal);

  const onProgress = (message: string | undefined): void => {
    if (message) log(message);
    reporter.progress(message);
  };
  const context = { signal, onProgress, onRunning: () => reporter.running() };
  let other: OtherCluster | undefined;
  const openCluster = async (name: string): Promise<OtherCluster> => {
    const source = { client, namespace: task.workflow.namespace, env };
    other = await (
      await import('./other-cluster.ts')
    ).OtherCluster.open(name, source, { acted: task.acted, signal });
    log(`acting in cluster ${name}, at ${other.access.endpoint.server}`);
    return other;
  };
  const result = await executeStep(task, context, {
    client,
    openCluster,
    helm: helm && (async () => helm),
    workflow: { ...task.workflow, stored: true },
    connect: async (flags) => new KubeClient(await loadAccess(flags)),
    onWarning: (_node, warning) => log(`warning: ${warning}`),
    onSecret: () => {},
    readStoreSecret: readMountedSecret,
  });
  await other?.[Symbol.asyncDispose]();
  const hasEnded = !signal.aborted || result.phase === 'Succeeded';
  if (result.stack !== undefined) log(result.stack);
  log(hasEnded ? [result.phase, result.message].filter(Boolean).join(': ') : 'interrupted');
  const report = await reporter.finish(hasEnded ? await withLogArchived(result, task) : undefined);
  const message = terminationMessage(report);
  if (message === undefined && !reporter.isStored)
    await print(seal(taskResultFields(report), podEnv[reportKeyVariable] ?? ''));
  const code = isFinal(report) ? (report.phase === 'Succeeded' ? 0 : failedExitCode) : interruptedExitCode;
  return { code, message: message ?? reportPrefix };
}

async function withLogArchived(
  result: StepResult,
  { log: artifact, workflow }: TaskOf<'execute'>,
): Promise<StepResult> {
  if (artifact === undefined) return result;
  const { saveContent } = await import('@belay/artifacts');
  try {
    const access = { readSecret: readMountedSecret, signal: new AbortController().signal };
    await saveContent(artifact, { content: Buffer.from(logSoFar()), owner: workflow.uid }, access);
    return { ...result, artifacts: [artifact.name] };
  } catch (error) {
    const { message } = BelayError.from(error);
    log(message);
    return result.phase === 'Succeeded'
      ? { ...result, phase: 'Error', message: `the step succeeded, but ${message}` }
      : result;
  }
}

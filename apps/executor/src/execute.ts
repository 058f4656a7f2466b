import { KubeClient, loadAccess } from '@belay/kube';
import { readExecutorTask, type TaskReport } from '@belay/pods';
import { executeStep } from '@belay/runner';
import { log } from './log.ts';
import { Reporter } from './reporter.ts';

/** Runs the pod's step as its service account, and reports on it. An interrupted step reports only its progress. */
export async function execute(podEnv: NodeJS.ProcessEnv, signal: AbortSignal): Promise<TaskReport> {
  const task = readExecutorTask(podEnv);
  // The step's own KUBECONFIG, if it has one, must not send the report elsewhere.
  const env = { ...podEnv, KUBECONFIG: undefined };
  const client = new KubeClient(await loadAccess({ env }), { knownReachable: true });
  await using helm =
    task.step.kind === 'helm'
      ? await (await import('@belay/helm-recovery')).HelmCluster.open({ env })
      : undefined;
  const reporter = new Reporter(client, task, signal);

  const onProgress = (message: string | undefined): void => {
    if (message) log(message);
    reporter.progress(message);
  };
  const context = { signal, onProgress, onRunning: () => reporter.running() };
  const result = await executeStep(task, context, {
    client,
    helm: helm && (async () => helm),
    workflow: { ...task.workflow, stored: true },
    connect: async (flags) => new KubeClient(await loadAccess(flags)),
    onWarning: (_node, warning) => log(`warning: ${warning}`),
    onSecret: () => {},
  });
  return reporter.finish(!signal.aborted || result.phase === 'Succeeded' ? result : undefined);
}

import { KubeClient, loadAccess } from '@belay/kube';
import type { Assignment, News } from '@belay/pods';
import { executeStep } from '@belay/runner';
import { log } from './log.ts';
import { Reporter } from './reporter.ts';

/** Carries the step out as the pod's service account, and reports on it. An interrupted step reports no end. */
export async function execute(assignment: Assignment, signal: AbortSignal): Promise<News> {
  const { step, workflow } = assignment;
  // The step's own KUBECONFIG, if it has one, must not send the report elsewhere.
  const env = { ...process.env, KUBECONFIG: undefined };
  const client = new KubeClient(await loadAccess({ env }), { knownReachable: true });
  await using helm =
    step.kind === 'helm' ? await (await import('@belay/helm-recovery')).HelmCluster.open({ env }) : undefined;
  const reporter = new Reporter(client, assignment, signal);

  const context = {
    signal,

    onRunning: () => reporter.running(),
    onProgress(message: string | undefined) {
      if (message) log(message);
      reporter.progress(message);
    },
  };
  const result = await executeStep(assignment, context, {
    client,
    helm: helm && (async () => helm),
    workflow: { ...workflow, stored: true },
    connect: async (flags) => new KubeClient(await loadAccess(flags)),
    onWarning: (_node, warning) => log(`warning: ${warning}`),
    onSecret: () => {},
  });
  return reporter.finish(!signal.aborted || result.phase === 'Succeeded' ? result : undefined);
}

import type { PodEnvironment } from '@belay/pods';
import type { StepEnvironment } from '../steps/executor.ts';
import { validators } from '../steps/validators.ts';
import { runInProcess } from './in-process.ts';
import { identityOf, type StepPlacement } from './placement.ts';

export interface AsUserOptions
  extends
    Pick<StepEnvironment, 'helm' | 'openCluster' | 'localStore'>,
    Pick<PodEnvironment, 'serveArtifacts'> {
  /** Whether a pod stays until its step's result is stored, for a run that may be continued after a crash. */
  readonly keepsPods: boolean;
  /** Aborts at Ctrl-C. From then on, a pod that is being stopped is not waited for long. */
  readonly interrupted?: AbortSignal | undefined;
  readonly onLog: (node: string, line: string) => void;
}

/** For `belay run`: containers run as pods, and every other step runs in this process with the client's own rights. */
export function asUser({
  helm,
  openCluster,
  localStore,
  serveArtifacts,
  keepsPods,
  interrupted,
  onLog,
}: AsUserOptions): StepPlacement {
  return {
    stored: false,
    validators,
    runnerFor: (podEnv, onSecret) => async (start, context) => {
      const { step, node } = start;
      if (step.kind !== 'container') {
        const environment = {
          ...podEnv,
          workflow: identityOf(podEnv),
          helm,
          openCluster,
          localStore,
          onSecret,
        };
        return runInProcess({ ...start, step }, context, environment);
      }
      const { runWithLog } = await import('@belay/pods');
      return runWithLog({ ...podEnv, serveArtifacts }, { ...start, step }, context, {
        interrupted,
        onLine: (line) => onLog(node, line),
        onEnded: async (deletePod) => (keepsPods ? context.afterStored(deletePod) : deletePod()),
      });
    },
  };
}

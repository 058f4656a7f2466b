import { isFinished, type NodeStatus, type Workflow } from '@belay/workflow';
import { runInProcess, type InProcessOptions } from './in-process.ts';
import type { PodSettings } from './pods/settings.ts';
import type { Performer } from './run.ts';

export interface AsUserOptions extends Omit<InProcessOptions, 'workflow' | 'connect'> {
  readonly pods: PodSettings;
  /** Whether a pod stays until `tidy` hears that its result is stored. Until then it is the only record of that. */
  readonly keepsPods: boolean;
  readonly onLog: (node: string, line: string) => void;
}

/** For a workflow that is not stored: containers run as pods, and everything else here, as the client's user. */
export function asUser(
  workflow: Workflow,
  options: AsUserOptions,
): Performer & { tidy(stored: readonly NodeStatus[]): Promise<unknown> } {
  const { client, pods, onWarning, onLog } = options;
  const { name = '', uid = '', namespace = client.namespace } = workflow.metadata;
  const removals = new Map<string, () => Promise<void>>();
  const tidy = (stored: readonly NodeStatus[]): Promise<unknown> =>
    Promise.all(
      stored.filter(isFinished).map(async ({ id }) =>
        removals
          .get(id)?.()
          .finally(() => removals.delete(id)),
      ),
    );
  const perform: Performer = async (start, supervision) => {
    const { node, step, resumed } = start;
    if (!('container' in step)) {
      const identity = { name, uid, namespace, stored: false };
      return runInProcess({ ...start, step, acted: resumed === 'Running' }, supervision, {
        ...options,
        workflow: identity,
      });
    }
    const { runWatchedContainer } = await import('./pods/watched-container.ts');
    const host = { client, workflow, stored: false, settings: () => pods, onWarning };
    return runWatchedContainer(
      { host, start, step, supervision },
      (line) => onLog(node, line),
      async (remove) => (options.keepsPods ? void removals.set(node, remove) : remove()),
    );
  };
  return Object.assign(perform, { tidy });
}

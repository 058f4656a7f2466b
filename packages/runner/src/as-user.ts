import type { Workflow } from '@belay/workflow';
import { runInProcess, type InProcessOptions } from './in-process.ts';
import type { PodSettings } from './pods/settings.ts';
import type { Performer } from './run.ts';

export interface AsUserOptions extends Omit<InProcessOptions, 'workflow' | 'connect'> {
  readonly pods: PodSettings;
  readonly onLog: (node: string, line: string) => void;
}

/** For a workflow that is not stored: containers run as pods, and everything else here, as the client's user. */
export function asUser(workflow: Workflow, options: AsUserOptions): Performer {
  const { client, pods, onWarning, onLog } = options;
  const { name = '', uid = '', namespace = client.namespace } = workflow.metadata;
  return async (start, supervision) => {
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
    return runWatchedContainer({ host, start, step, supervision }, (line) => onLog(node, line));
  };
}

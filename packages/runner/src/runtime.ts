import type { PodSettings } from '@belay/pods';
import type { TemplateFinder, Workflow } from '@belay/workflow';
import type { RequestHandlers, Runtime } from './loop/runtime.ts';
import type { StepPlacement } from './placement/placement.ts';
import type { ConfigMapSource } from './requests/config-maps.ts';
import { requestHandlers } from './requests/handlers.ts';
import type { LockTable } from './requests/lock-table.ts';

export interface RuntimeOptions
  extends ConfigMapSource, Pick<Runtime, 'store' | 'admission' | 'onSamples' | 'onDefect'> {
  /** Where steps run, and with whose rights: `asUser` or `asServiceAccount`. */
  readonly placement: StepPlacement;
  readonly podSettings: () => PodSettings;
  /** Runs that share a table contend for the same locks. */
  readonly locks: LockTable;
  readonly find: TemplateFinder;
  readonly onWarning: (node: string, warning: string) => void;
  /** Is told of each value that a step read from a Secret, before anything can use the value. */
  readonly onSecret: (value: string) => void;
}

/** The runtime of one workflow on one cluster. To change a part of it, replace that field of the result. */
export function createRuntime(
  workflow: Workflow,
  options: RuntimeOptions,
): Runtime & { readonly requests: RequestHandlers } {
  const { client, placement, podSettings: settings, store, admission, onWarning, onSecret } = options;
  const { stored, validators } = placement;
  return {
    runStep: placement.runnerFor(
      { client, workflow, stored, settings, onWarning, holdEnding: store.holdEnding?.bind(store) },
      onSecret,
    ),
    requests: requestHandlers({ ...options, workflow, stored, validators }),
    store,
    admission,
    onSamples: options.onSamples,
    onDefect: options.onDefect,
  };
}

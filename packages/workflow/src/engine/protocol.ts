import type { HelmStep } from '../spec/helm-step.ts';
import type { ResourceStep } from '../spec/resource-step.ts';

/** What a leaf asks of the world, with its tags filled. */
export type Work = ResourceStep | HelmStep;

export type Shutdown = 'Stop' | 'Terminate';

export interface StepProgress {
  readonly type: 'progress';
  readonly node: string;
  /** What the step is waiting for. */
  readonly message: string;
}

export interface StepFinished {
  readonly type: 'finished';
  readonly node: string;
  /** `Skipped` says that whoever was to carry it out chose not to begin. */
  readonly phase: 'Succeeded' | 'Failed' | 'Error' | 'Skipped';
  readonly message?: string | undefined;
  readonly outputs?: Readonly<Record<string, string>> | undefined;
}

/**
 * What the world tells the engine. `tick` says only that time has passed. A `shutdown` outlasts a restart
 * only if it is also stored as `spec.shutdown`.
 */
export type WorkflowEvent =
  | StepProgress
  | StepFinished
  | { readonly type: 'shutdown'; readonly strategy: Shutdown }
  | { readonly type: 'tick' };

/** What the engine asks of the world. Every `start`, even a cancelled one, is owed a `finished`. */
export type Effect =
  | {
      readonly type: 'start';
      readonly node: string;
      /** The same whenever this attempt is started again, and never the same for another. */
      readonly mark: string;
      readonly step: Work;
    }
  | { readonly type: 'cancel'; readonly node: string; readonly reason: string };

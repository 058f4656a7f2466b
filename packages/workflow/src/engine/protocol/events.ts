// What a runtime tells the engine.
import type { ErrorCode } from '@belay/core';
import type { Answer, RequestKind } from './requests.ts';
import type { ContainerState, StepResult } from './step-contract.ts';

export type Shutdown = 'Stop' | 'Terminate';

/**
 * `acting` says that the step is about to send an action that is not safe to repeat, and `notActed` takes that back.
 * `running` says that its pod has started or its action is done. A daemon gives its `ip` once it is ready.
 */
export type StepEvent = { readonly node: string } & (
  | { readonly type: 'progress'; readonly message: string | undefined; readonly host?: string | undefined }
  | { readonly type: 'selfReported'; readonly progress: string }
  | { readonly type: 'containers'; readonly states: readonly ContainerState[] }
  | { readonly type: 'stopping'; readonly host: string }
  | { readonly type: 'acting' | 'notActed' | 'stillPending' | 'podRestart' }
  | { readonly type: 'running'; readonly host?: string | undefined; readonly ip?: string | undefined }
  | ({ readonly type: 'finished' } & StepResult)
);

export interface Answered<Kind extends RequestKind = RequestKind> {
  readonly type: 'answer';
  readonly id: string;
  readonly kind: Kind;
  readonly answer: Answer<Kind>;
}

export type RequestEvent =
  | Answered
  | { readonly type: 'waiting'; readonly id: string; readonly message: string }
  | {
      readonly type: 'rejection';
      readonly id: string;
      readonly reason: ErrorCode;
      readonly message: string;
      readonly stack?: string | undefined;
    };

/**
 * `tick` says only that time has passed. A `shutdown` outlasts a restart only if it is also stored as
 * `spec.shutdown`.
 */
export type WorkflowEvent =
  | StepEvent
  | RequestEvent
  | { readonly type: 'shutdown'; readonly strategy: Shutdown }
  | { readonly type: 'tick' };

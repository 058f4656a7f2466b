import type { Lane } from '@belay/conditions';
import { describeTarget } from '@belay/kube';
import type { ApiRequest, CallOptions, KubeClient, Target, WriteOptions } from '@belay/kube';
import type { Flags } from './plan/flag-table.ts';

export interface StepOptions {
  readonly client: KubeClient;
  /** The workflow's. Objects that name no other go here. */
  readonly namespace: string;
  /** The idempotency key: the same for every repeat of this attempt at this step, and for nothing else. */
  readonly mark: string;
  /** The workflow. `stored` is false when no object in the cluster stands for it. */
  readonly owner: { readonly name: string; readonly uid: string; readonly stored: boolean };
  /** An earlier run with this key got as far as waiting. Its write is not repeated: the wait goes on. */
  readonly acted?: boolean | undefined;
  /** Called once the action is over and only a wait is left. */
  readonly onActed?: (() => void) | undefined;
  /** Honours `--kubeconfig` and `--context`, which are refused without it. The caller closes the client. */
  readonly connect?: ((flags: Pick<Flags, 'kubeconfig' | 'context'>) => Promise<KubeClient>) | undefined;
  /** For its CEL and jq. Give each workflow its own. */
  readonly lane?: Lane | undefined;
  readonly signal: AbortSignal;
  /** One line about what the step is waiting for, whenever that changes. */
  readonly onProgress: (message: string) => void;
  readonly onWarning: (message: string) => void;
}

/** What the actions of one step share. */
export interface StepSession extends Omit<StepOptions, 'mark'> {
  readonly onRetry?: CallOptions['onRetry'];
  readonly idempotencyKey: string;
  readonly flags: Flags;
  readonly setOwnerReference: boolean;
}

/** Receives the progress of a request or a wait, and may abort it. */
export interface Reporter {
  readonly onRetry?: CallOptions['onRetry'];
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((message: string) => void) | undefined;
  readonly onWarning?: ((message: string) => void) | undefined;
}

/** Options that report a request's retries and the server's warnings under the object's name. */
export function callOptions(
  { signal, onRetry, onProgress, onWarning }: Reporter,
  about: Target | string,
): CallOptions {
  const name = typeof about === 'string' ? about : describeTarget(about);
  return {
    signal,
    onRetry(error) {
      onRetry?.(error);
      onProgress?.(`${name}: retrying: ${error.reason}`);
    },
    onWarning: (warning) => onWarning?.(`${name}: ${warning}`),
  };
}

/** Field managers are kubectl's, so that an object can pass between Argo, kubectl and Belay. */
type Manager = 'kubectl' | `kubectl-${'create' | 'replace' | 'patch' | 'client-side-apply'}`;

export function writeOptions(
  session: StepSession,
  target: Target,
  manager: Manager,
  extra: ApiRequest['query'] = {},
): WriteOptions {
  const { fieldManager = manager, fieldValidation = 'Strict', dryRun } = session.flags;
  return {
    ...callOptions(session, target),
    query: {
      fieldManager,
      fieldValidation: manager === 'kubectl-patch' ? undefined : fieldValidation,
      dryRun: dryRun && 'All',
      ...extra,
    },
  };
}

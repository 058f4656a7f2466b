import type { Collection, KubeClient, ServiceAccounts } from '@belay/kube';
import type { Config } from './config.ts';
import type { Events } from './events.ts';

/** As pino's. No node's message is logged, since it may quote what a step read from a Secret. */
export type Log = Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>;

/** What is worth counting. */
export interface Meters {
  workflowFinished(phase: string, seconds: number): void;
  statusWritten(seconds: number): void;
  statusConflict(): void;
}

/** What all of one controller's workflows share. */
export interface Context {
  readonly client: KubeClient;
  /** Undefined when every step is to get a pod. */
  readonly accounts: ServiceAccounts | undefined;
  readonly workflows: Collection;
  readonly instanceId: string | undefined;
  readonly config: () => Config;
  readonly events: Events;
  readonly log: Log;
  readonly meters: Meters;
}

import type { Archive } from '@belay/archive';
import type { ObjectMeta } from '@belay/core';
import type { Collection, KubeClient, ServiceAccounts } from '@belay/kube';
import type { asServiceAccount } from '@belay/runner';
import type { CrashRecorder } from './admission/crash-suspects.ts';
import type { Config } from './config/config.ts';
import type { EventRecorder } from './reporting/event-recorder.ts';
import type { Log, Meters } from './reporting/telemetry.ts';
import type { Estimates } from './store/estimates.ts';

/** What all the workflows of one controller share. */
export interface Dependencies {
  readonly client: KubeClient;
  readonly workflows: Collection;
  readonly instanceId: string | undefined;
  readonly config: () => Config;
  /** It is used only while the settings have `persistence`. */
  readonly archive: Archive;
  /** The labels of a namespace that has a limit of its own. */
  readonly namespaceLabels: (namespace: string) => ObjectMeta['labels'];
  /** False if the namespace is known to have no `artifact-repositories` ConfigMap. */
  readonly mayHaveRepositories: (namespace: string | undefined) => boolean;
  /** Without them, every step gets a pod. */
  readonly accounts: ServiceAccounts | undefined;
  /** Decides where a workflow's steps run, and with whose rights. */
  readonly placement: typeof asServiceAccount;
  readonly crashes: CrashRecorder;
  readonly estimates: Estimates;
  readonly events: EventRecorder;
  readonly log: Log;
  readonly meters: Meters;
}

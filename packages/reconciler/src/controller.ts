import { abortable, BelayError, onAbort } from '@belay/core';
import { Lease, type KubeClient } from '@belay/kube';
import { asServiceAccount } from '@belay/runner';
import { argoVersion, completedLabel, cronStageLabel, instanceSelector } from '@belay/workflow';
import { watchNamespaceLimits } from './admission/namespace-limits.ts';
import { watchRepositories } from './config/repositories.ts';
import { CronController } from './cron/controller.ts';
import type { Dependencies } from './dependencies.ts';
import { startArchiving } from './finalize/archiving.ts';
import { startFinalizing } from './finalize/finalize.ts';
import { startRetentionPolicy } from './finalize/retention-policy.ts';
import { needsCleanUp } from './finalize/retention.ts';
import { LeaderSession } from './leader/session.ts';
import { MetadataCache } from './metadata-cache.ts';
import { EventRecorder } from './reporting/event-recorder.ts';
import type { Load } from './reporting/telemetry.ts';
import { retryUntilAborted } from './retry.ts';
import { logMissingRights } from './rights.ts';
import { Estimates } from './store/estimates.ts';

/** `client` should not queue behind the controller's other requests. */
interface Election {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly identity: string;
  readonly leaseSeconds: number;
  /** The Lease's name, if it is not the usual one. */
  readonly name?: string | undefined;
}

export interface ControllerOptions extends Omit<
  Dependencies,
  'workflows' | 'placement' | 'estimates' | 'events' | 'namespaceLabels' | 'mayHaveRepositories'
> {
  /** The one namespace to watch. Without it, all. */
  readonly namespace: string | undefined;
  /** Without it, this controller leads from the start. */
  readonly election: Election | undefined;
}

/** A leader that cannot renew its Lease stops this long before another can start, so that its last writes arrive. */
const fenceMargin = 3000;
const shutdownGrace = 10_000;
const retryDelay = 2000;

/** Runs the Workflows of one instance id. A standby watches them too, so that it can lead at once. */
export class Controller {
  readonly #options: ControllerOptions;
  readonly #unfinished = new MetadataCache();
  readonly #finalizing = new MetadataCache();
  #session: LeaderSession | undefined;
  #isElectable = true;
  #archiveBacklog = (): number => 0;

  constructor(options: ControllerOptions) {
    this.#options = options;
  }

  /** A standby is ready too. */
  get isReady(): boolean {
    return this.#unfinished.isSynced && this.#isElectable;
  }

  get isLeader(): boolean {
    return this.#session !== undefined;
  }

  get running(): number {
    return this.#session?.running ?? 0;
  }

  /** How many finished workflows wait for the archive. Only the leader counts them. */
  get awaitingArchive(): number {
    return this.#archiveBacklog();
  }

  get load(): Load | undefined {
    return this.#session?.load;
  }

  /** Resolves once the signal has aborted, the results of actions in flight are stored, and the Lease is released. */
  async run(signal: AbortSignal): Promise<void> {
    const { client, log, instanceId, namespace } = this.#options;
    const resource = await this.#retry('find the Workflow CRD', signal, () =>
      client.discovery.resolveKind(argoVersion, 'Workflow', { signal }),
    );
    if (resource === undefined) return;
    void logMissingRights(client, log, namespace, signal);
    const dependencies: Dependencies = {
      ...this.#options,
      workflows: { resource, namespace },
      namespaceLabels:
        namespace === undefined ? await watchNamespaceLimits(client, log, signal) : () => undefined,
      mayHaveRepositories: watchRepositories(client, namespace, log, signal),
      placement: asServiceAccount,
      estimates: new Estimates(client, { resource }),
      events: new EventRecorder(client, log),
    };
    const ours = instanceSelector(instanceId);
    const onError = ({ message }: BelayError): number => {
      log.error({ cause: message }, 'cannot watch workflows; check the RBAC of the controller');
      return retryDelay;
    };
    const watch = (cache: MetadataCache, ...terms: string[]): Promise<void> =>
      cache.run({ client, collection: dependencies.workflows, labelSelector: terms.join(), signal, onError });
    const cron = new CronController(dependencies);
    const watches = Promise.all([
      // A CronWorkflow's run starts only once it is recorded there, and expires only once it is counted.
      watch(this.#unfinished, ours, `${completedLabel}!=true`, `${cronStageLabel}!=held`),
      watch(this.#finalizing, ours, `${completedLabel}=true`, needsCleanUp, `!${cronStageLabel}`),
      cron.run(ours, signal),
    ]);
    while (!signal.aborted) await this.#lead(dependencies, cron, signal);
    await watches;
  }

  async #lead(dependencies: Dependencies, cron: CronController, signal: AbortSignal): Promise<void> {
    const { election, log } = this.#options;
    const lease = election && (await this.#elect(election, signal));
    if (signal.aborted) return lease?.release(undefined);
    log.info({}, 'leading');
    const session = (this.#session = new LeaderSession(dependencies, this.#unfinished));
    const leading = AbortSignal.any(lease ? [signal, lease.lost] : [signal]);
    cron.lead(leading);
    startFinalizing(dependencies, this.#finalizing, leading);
    this.#archiveBacklog = startArchiving(dependencies, leading);
    startRetentionPolicy(dependencies, leading);
    await abortable(leading, () => undefined).catch(() => {});
    const stopListening = onAbort(lease?.lost, () => session.end());
    if (lease?.lost.aborted)
      log.warn({ cause: BelayError.from(lease.lost.reason).reason }, 'no longer leading');
    await session.drain(lease?.lost.aborted ? 0 : shutdownGrace);
    stopListening();
    this.#session = undefined;
    await lease?.release(undefined);
  }

  #elect(
    { client, namespace, identity: holder, leaseSeconds, name: given }: Election,
    signal: AbortSignal,
  ): Promise<Lease | undefined> {
    const { instanceId, log } = this.#options;
    let known: string | undefined;
    const onHeld = (leader: string): void => {
      this.#isElectable = true;
      if (leader !== known) log.info({ leader }, 'standing by');
      known = leader;
    };
    const name = given ?? leaseName(instanceId, this.#options.namespace);
    const calls = { signal, retryForever: true };
    const timings = { durationSeconds: leaseSeconds, fenceAfter: leaseSeconds * 1000 - fenceMargin };
    const lease = { client, namespace, name, holder, calls, onHeld, ...timings };
    return this.#retry('take the Lease', signal, () => Lease.take(lease));
  }

  /** The controller is not ready while this fails. */
  async #retry<T>(what: string, signal: AbortSignal, attempt: () => Promise<T>): Promise<T | undefined> {
    const onError = ({ message }: BelayError): number => {
      this.#isElectable = false;
      this.#options.log.error({ cause: message }, `cannot ${what}; trying again`);
      return retryDelay;
    };
    const result = await retryUntilAborted(attempt, onError, signal);
    this.#isElectable = result !== undefined;
    return result;
  }
}

/** Controllers that run different workflows need different Leases. An instance id may have capitals; a name may not. */
function leaseName(instanceId: string | undefined, namespace: string | undefined): string {
  const escaped = instanceId?.replace(/[^a-z\d-]/g, (character) => `-${character.charCodeAt(0)}x`);
  return `belay-controller${escaped ? `-${escaped}` : ''}${namespace ? `.${namespace}` : ''}`;
}

import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { BelayError, setAlarm, sleep } from '@belay/core';
import { hasStatus, Lease, type CallOptions } from '@belay/kube';
import type { HelmCluster } from '../cluster/helm-cluster.ts';
import { parseIntent, formatIntent, type WriteIntent, type WriterIdentity } from '../diagnosis/writer.ts';
import { describeRelease, readHistory, type History, type Release } from '../records/history.ts';
import type { RequestScope } from '../live/objects.ts';
import type { ProcessControl } from '../process/watchdog-protocol.ts';
import { OperationContext, type ProgressListeners } from '../cluster/operation-context.ts';

export interface SessionOptions extends ProgressListeners {
  /**
   * Milliseconds after which a pending revision that Belay did not write counts as dead. Default 15 minutes.
   * Zero also skips the check for running hooks. Nothing overrides a live Belay.
   */
  readonly staleAfter?: number | undefined;
  /** Milliseconds after which no wait goes on and no attempt starts. A running Helm is left alone. Default 30 minutes. */
  readonly deadline?: number | undefined;
  /** Stops the work, and leaves a release that the next run can continue. */
  readonly signal?: AbortSignal | undefined;
}

interface Manner {
  /** Whether to wait when someone else is at work, rather than give up at once. */
  readonly waits: boolean;
  /** A dry run makes sure that it could take the Lease, and does not. */
  readonly rehearsal?: boolean | undefined;
}

/** One Belay's turn at one release: the Lease, the deadline, and what has been changed so far. */
export class ReleaseSession {
  readonly cluster: HelmCluster;
  readonly release: Release;
  readonly patience: OperationContext;
  readonly staleAfter: number;
  /** Backups of the records that were edited. */
  readonly backups: string[] = [];
  /** Whether the release may have been changed, which decides what an error may claim. */
  changed = false;
  readonly #run = randomBytes(4).toString('hex');
  readonly #manner: Manner;
  readonly #signal: AbortSignal | undefined;
  #lease: Lease | undefined;
  #claim: WriteIntent | undefined;

  constructor(cluster: HelmCluster, release: Release, options: SessionOptions, manner: Manner) {
    this.cluster = cluster;
    this.release = release;
    this.patience = new OperationContext(describeRelease(release), options.deadline, options);
    this.staleAfter = options.staleAfter ?? 15 * 60_000;
    this.#manner = manner;
    this.#signal = options.signal;
  }

  get self(): WriterIdentity {
    return { run: this.#run, leased: this.#lease !== undefined, claim: this.#claim };
  }

  /** What ends a Helm of this turn. */
  get signals(): { signal: AbortSignal | undefined; kill: AbortSignal | undefined } {
    return { signal: this.#signal, kill: this.#lease?.lost };
  }

  /**
   * Pauses a Helm that writes while the Lease is out of reach: when the network comes back, another Belay may have
   * taken over. At the deadline it is ended instead.
   */
  readonly pauseWhileInDoubt = (control: (type: ProcessControl) => void): (() => void) => {
    let cancelAlarm: (() => void) | undefined;
    const leave = this.#lease?.onDoubt((inDoubt) => {
      cancelAlarm?.();
      control(inDoubt ? 'pause' : 'resume');
      if (!inDoubt) return;
      this.patience.say('waiting for the API server: it is away, and Helm is paused');
      cancelAlarm = setAlarm(this.patience.endsAt, () => control('kill'));
    });
    return () => {
      cancelAlarm?.();
      leave?.();
    };
  };

  ask<T>(work: (calls: CallOptions) => Promise<T>): Promise<T> {
    return this.patience.withDeadline([this.#signal, this.#lease?.lost], work);
  }

  survey<T>(work: (scope: RequestScope) => Promise<T>): Promise<T> {
    return this.ask((calls) =>
      work({ client: this.cluster.client, namespace: this.release.namespace, calls }),
    );
  }

  pause(milliseconds: number): Promise<void> {
    return sleep(milliseconds, [this.#signal, this.#lease?.lost]);
  }

  /** Resolves to whether the server had to be waited for. */
  untilServerReady(): Promise<boolean> {
    return this.ask((calls) => this.cluster.server.untilReady(calls));
  }

  history(): Promise<History> {
    return this.ask((calls) => readHistory(this.cluster, this.release, calls));
  }

  /** Says why there is nothing to do but wait, or throws when waiting is not an option. */
  standBy(reason: string, remedy: string): void {
    if (this.#manner.waits && !this.patience.pastDeadline) return this.patience.say(`waiting: ${reason}`);
    throw this.error(this.changed ? 'ReleaseStuck' : 'Busy', reason, remedy);
  }

  error(code: BelayError['code'], reason: string, remedy: string | undefined): BelayError {
    return new BelayError(code, reason, { object: describeRelease(this.release), remedy });
  }

  /** Without the rights to it, warns and goes on. */
  async takeLease(): Promise<void> {
    if (this.#lease !== undefined) return;
    const { release, cluster, patience } = this;
    const { rehearsal = false } = this.#manner;
    const holder = `${hostname()}/${process.pid}/${this.#run}`;
    const onHeld = (other: string, alive: boolean): void => {
      if (alive || patience.pastDeadline) {
        this.standBy(`another Belay (${other}) is working on it`, 'Wait for it to finish, or stop it.');
      } else patience.say(`checking whether the Belay that holds its Lease (${other}) is alive`);
    };
    try {
      this.#lease = await this.ask((calls) =>
        Lease.take({
          client: cluster.client,
          namespace: release.namespace,
          name: `belay-helm-${release.name}`,
          holder,
          calls,
          onHeld,
          dryRun: rehearsal,
        }),
      );
      this.#claim = parseIntent(this.#lease.claim);
    } catch (error) {
      if (hasStatus(error, 404) && !error.pathUnknown) {
        throw this.error(
          'Usage',
          `the namespace ${release.namespace} does not exist`,
          'Create it, or add --create-namespace.',
        );
      }
      if (!hasStatus(error, 403)) throw error;
      patience.warn(
        `going on without a Lease, so another Belay can only tell by age whether this one is alive. Grant get, create, update and delete on leases in ${release.namespace}.`,
      );
    }
  }

  /** Notes which revision the next Helm will write, where a label cannot. Undefined withdraws the claim. */
  async stake(revision: number | undefined): Promise<void> {
    if (revision === undefined && this.#claim === undefined) return;
    this.#claim = revision === undefined ? undefined : { revision, at: this.cluster.client.serverTime() };
    await this.ask(async (calls) => this.#lease?.setClaim(formatIntent(this.#claim), calls));
  }

  async releaseLease(): Promise<void> {
    const lease = this.#lease;
    this.#lease = undefined;
    await lease?.release(formatIntent(this.#claim));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.releaseLease();
  }
}

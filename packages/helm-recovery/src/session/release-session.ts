import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setAlarm, sleep } from '@belay/core';
import { hasStatus, Lease, type CallOptions } from '@belay/kube';
import type { HelmCluster } from '../cluster/helm-cluster.ts';
import { OperationContext, type OperationOptions } from '../cluster/operation-context.ts';
import { formatIntent, parseIntent, type WriteIntent, type WriterIdentity } from '../diagnosis/writer.ts';
import type { RequestScope } from '../live/objects.ts';
import type { HelmSignals } from '../process/watchdog-client.ts';
import type { ProcessControl } from '../process/watchdog-protocol.ts';
import { describeRelease, readHistory, type History, type ReleaseId } from '../records/history.ts';

export interface SessionOptions extends OperationOptions {
  /**
   * Milliseconds after which a pending revision that Belay did not write counts as dead. Default 15 minutes.
   * Zero also skips the check for running hooks. Nothing overrides a live Belay.
   */
  readonly staleAfter?: number | undefined;
  /** Let a rollback delete a PersistentVolumeClaim, a Namespace or a CRD. */
  readonly allowDataLoss?: boolean | undefined;
  /** How many times Helm may be run for one upgrade, and for one rollback. Default 10. */
  readonly attempts?: number | undefined;
}

/** If another writer is at work, only `wait` waits. `dry-run` checks that it could take the Lease, and does not. */
type SessionMode = 'wait' | 'no-wait' | 'dry-run';

/** One Belay's work on one release: its Lease, its deadline, and what it has changed so far. */
export class ReleaseSession<Options extends SessionOptions = SessionOptions> extends OperationContext {
  readonly cluster: HelmCluster;
  readonly release: ReleaseId;
  readonly options: Options;
  /** Backups of the records that were edited. */
  readonly backups: string[] = [];
  /** Warnings by hook identity. They wait until Helm runs, since a retry that skips a hook withdraws its warning. */
  readonly leftoverHooks = new Map<string, string>();
  /** Whether the release may have been changed. If not, an error can say that nothing was. */
  changed = false;
  readonly #run = randomBytes(4).toString('hex');
  readonly #mode: SessionMode;
  #lease: Lease | undefined;
  #intent: WriteIntent | undefined;

  constructor(cluster: HelmCluster, release: ReleaseId, options: Options, mode: SessionMode) {
    super(describeRelease(release), options);
    this.cluster = cluster;
    this.release = release;
    this.options = options;
    this.#mode = mode;
  }

  get writer(): WriterIdentity {
    return { run: this.#run, leased: this.#lease !== undefined, intent: this.#intent };
  }

  /** The user's signal stops Helm gracefully, and the loss of the Lease kills it. */
  get signals(): HelmSignals {
    return { signal: this.options.signal, kill: this.#lease?.lost };
  }

  /**
   * Pauses a Helm that writes while the Lease is out of reach: when the network comes back, another Belay may have
   * taken over. At the deadline it is ended instead.
   */
  readonly pauseWhileLeaseInDoubt = (control: (type: ProcessControl) => void): (() => void) => {
    let cancelAlarm: (() => void) | undefined;
    const leave = this.#lease?.onDoubt((inDoubt) => {
      cancelAlarm?.();
      control(inDoubt ? 'pause' : 'resume');
      if (!inDoubt) return;
      this.say('waiting for the API server: it is away, and Helm is paused');
      cancelAlarm = setAlarm(this.endsAt, () => control('kill'));
    });
    return () => {
      cancelAlarm?.();
      leave?.();
    };
  };

  /** Makes requests that end at the deadline, on the user's signal, or when the Lease is lost. */
  request<T>(work: (scope: RequestScope) => Promise<T>): Promise<T> {
    return this.withDeadline([this.options.signal, this.#lease?.lost], (calls) => work(this.scope(calls)));
  }

  /** For requests that end in another way. */
  scope(calls: CallOptions): RequestScope {
    return { client: this.cluster.client, namespace: this.release.namespace, calls };
  }

  pause(milliseconds: number): Promise<void> {
    return sleep(milliseconds, [this.options.signal, this.#lease?.lost]);
  }

  /** Resolves to whether the server had to be waited for. */
  untilServerReady(): Promise<boolean> {
    return this.request(({ calls }) => this.cluster.untilReady(calls));
  }

  history(): Promise<History> {
    return this.request(({ calls }) => readHistory(this.cluster, this.release, calls));
  }

  /** The history as it is, whoever may be writing it. Throws if there is none. */
  async expectRelease(): Promise<History> {
    const history = await this.history();
    if (history.revisions.length > 0) return history;
    throw this.error(
      'NoSuchRelease',
      'there is no such release',
      'Find its namespace with: belay releases -A',
    );
  }

  /** Someone else is at work. Reports that this session waits, or throws if it may not. */
  waitOrThrow(reason: string, remedy: string): void {
    if (this.#mode === 'wait' && !this.pastDeadline) return this.say(`waiting: ${reason}. ${remedy}`);
    throw this.error(this.changed ? 'ReleaseStuck' : 'Busy', reason, remedy);
  }

  warnOfLeftoverHooks(): void {
    for (const warning of this.leftoverHooks.values()) this.warn(warning);
  }

  /** Without the rights to the Lease, it warns and goes on. */
  async takeLease(): Promise<void> {
    if (this.#lease !== undefined) return;
    const onHeld = (other: string, alive: boolean): void =>
      alive || this.pastDeadline
        ? this.waitOrThrow(`another Belay (${other}) is working on it`, 'Wait for it to finish, or stop it.')
        : this.say(`checking whether the Belay that holds its Lease (${other}) is alive`);
    const { name, namespace } = this.release;
    const holder = `${hostname()}/${process.pid}/${this.#run}`;
    const dryRun = this.#mode === 'dry-run';
    try {
      this.#lease = await this.request((scope) =>
        Lease.take({ ...scope, name: `belay-helm-${name}`, holder, onHeld, dryRun }),
      );
      this.#intent = parseIntent(this.#lease.claim);
    } catch (error) {
      if (hasStatus(error, 404) && !error.pathUnknown) {
        const remedy = 'Create it, or add --create-namespace.';
        throw this.error('Usage', `the namespace ${namespace} does not exist`, remedy);
      }
      if (!hasStatus(error, 403)) throw error;
      this.warn(
        `going on without a Lease, so another Belay can only tell by age whether this one is alive. Grant get, create, update and delete on leases in ${namespace}.`,
      );
    }
  }

  /** Notes in the Lease which revision the next Helm will write, where a label cannot. Undefined clears the note. */
  async noteIntent(revision: number | undefined): Promise<void> {
    if (revision === undefined && this.#intent === undefined) return;
    this.#intent = revision === undefined ? undefined : { revision, at: this.cluster.client.serverTime() };
    await this.request(async ({ calls }) => this.#lease?.setClaim(formatIntent(this.#intent), calls));
  }

  async releaseLease(): Promise<void> {
    const lease = this.#lease;
    this.#lease = undefined;
    await lease?.release(formatIntent(this.#intent));
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.warnOfLeftoverHooks();
    return this.releaseLease();
  }
}

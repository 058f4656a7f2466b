import { abortable, BelayError, onAbort, sleep } from '@belay/core';
import { Lease, type KubeClient } from '@belay/kube';
import { argoVersion, completedLabel, cronStageLabel, instanceSelector } from '@belay/workflow';
import { cleanUpLabel } from './clean-up-rules.ts';
import type { Context } from './context.ts';
import { CronWatch } from './cron/watch.ts';
import { Events } from './events.ts';
import { Roster } from './roster.ts';
import { Term } from './term.ts';

export interface ControllerOptions extends Pick<
  Context,
  'client' | 'accounts' | 'instanceId' | 'config' | 'log' | 'meters'
> {
  /** The one namespace to watch. Without it, all. */
  readonly namespace: string | undefined;
  /** Without it, this controller leads from the start. `client` should not queue behind other requests. */
  readonly election:
    | { readonly client: KubeClient; readonly namespace: string; readonly identity: string }
    | undefined;
}

/** A Lease lasts ten seconds, so a leader that cannot renew it has stopped before another can start. */
const fenceAfter = 7000;
const shutdownGrace = 10_000;
const pauseAfterRefusal = 2000;

/** Keeps the Workflows of one instance id moving. A standby watches them too, so that it can lead at once. */
export class Controller {
  readonly #options: ControllerOptions;
  readonly #unfinished = new Roster();
  readonly #untidy = new Roster();
  #term: Term | undefined;
  #isElectable = true;

  constructor(options: ControllerOptions) {
    this.#options = options;
  }

  /** A standby is ready too. */
  get isReady(): boolean {
    return this.#unfinished.isCurrent && this.#isElectable;
  }

  get isLeader(): boolean {
    return this.#term !== undefined;
  }

  get running(): number {
    return this.#term?.running ?? 0;
  }

  /** Resolves once the signal has aborted, work in hand is stored, and the Lease is free. */
  async run(signal: AbortSignal): Promise<void> {
    const { client, log, instanceId, namespace } = this.#options;
    const resource = await this.#persist('find the Workflow CRD', signal, () =>
      client.discovery.resolveKind(argoVersion, 'Workflow', { signal }),
    );
    if (resource === undefined) return;
    const context = { ...this.#options, workflows: { resource, namespace }, events: new Events(client, log) };
    const ours = instanceSelector(instanceId);
    const onRefusal = ({ message }: BelayError): number => {
      log.error({ cause: message }, 'cannot watch workflows; check the RBAC of the controller');
      return pauseAfterRefusal;
    };
    const keep = (roster: Roster, ...terms: string[]): Promise<void> =>
      roster.keep({ client, collection: context.workflows, labelSelector: terms.join(), signal, onRefusal });
    const cron = new CronWatch(context);
    const watches = Promise.all([
      // A CronWorkflow's run starts only once it is recorded there, and expires only once it is counted.
      keep(this.#unfinished, ours, `${completedLabel}!=true`, `${cronStageLabel}!=held`),
      keep(this.#untidy, ours, `${completedLabel}=true`, cleanUpLabel, `!${cronStageLabel}`),
      cron.keep(ours, signal),
    ]);
    while (!signal.aborted) await this.#lead(context, cron, signal);
    await watches;
  }

  async #lead(context: Context, cron: CronWatch, signal: AbortSignal): Promise<void> {
    const { election, log } = this.#options;
    const lease =
      election && (await this.#persist('take the Lease', signal, () => this.#elect(election, signal)));
    if (signal.aborted) return lease?.release(undefined);
    log.info({}, 'leading');
    const term = (this.#term = new Term(context, this.#unfinished, this.#untidy));
    const stopScheduling = cron.lead();
    await abortable([signal, lease?.lost], () => undefined).catch(() => {});
    stopScheduling();
    const stopListening = onAbort(lease?.lost, () => term.end());
    if (lease?.lost.aborted)
      log.warn({ cause: BelayError.from(lease.lost.reason).reason }, 'no longer leading');
    await term.leave(lease?.lost.aborted ? 0 : shutdownGrace);
    stopListening();
    this.#term = undefined;
    await lease?.release(undefined);
  }

  async #elect(
    { client, namespace, identity }: NonNullable<ControllerOptions['election']>,
    signal: AbortSignal,
  ): Promise<Lease> {
    const { instanceId, log } = this.#options;
    let known: string | undefined;
    const onHeld = (leader: string): void => {
      this.#isElectable = true;
      if (leader !== known) log.info({ leader }, 'standing by');
      known = leader;
    };
    const name = leaseName(instanceId, this.#options.namespace);
    return Lease.take({
      client,
      namespace,
      name,
      holder: identity,
      calls: { signal, patient: true },
      onHeld,
      fenceAfter,
    });
  }

  /** For what an administrator can put right while we wait. Undefined once the signal has aborted. */
  async #persist<T>(what: string, signal: AbortSignal, attempt: () => Promise<T>): Promise<T | undefined> {
    while (!signal.aborted) {
      try {
        const result = await attempt();
        this.#isElectable = true;
        return result;
      } catch (error) {
        this.#isElectable = false;
        if (!signal.aborted)
          this.#options.log.error({ cause: BelayError.from(error).message }, `cannot ${what}; trying again`);
        await sleep(pauseAfterRefusal, signal).catch(() => {});
      }
    }
    return undefined;
  }
}

/** Controllers that take different workflows must not stand by for each other. A label's value may have capitals. */
function leaseName(instanceId: string | undefined, namespace: string | undefined): string {
  const spelled = instanceId?.replace(/[^a-z\d-]/g, (character) => `-${character.charCodeAt(0)}x`);
  return `belay-controller${spelled ? `-${spelled}` : ''}${namespace ? `.${namespace}` : ''}`;
}

import { BelayError, setAlarm, Slots } from '@belay/core';
import { compareVersions, hasStatus, type Target } from '@belay/kube';
import { Reconciliation, type CronContext } from './reconcile.ts';

/** What is known of one CronWorkflow between two looks at it. */
interface Appointment {
  readonly target: Target;
  cancelAlarm?: () => void;
  isBusy: boolean;
  /** Whether one of its runs has changed since the last look began. */
  isStale: boolean;
  /** Its latest version according to the watch, and the latest that a look has dealt with. */
  heard?: string | undefined;
  handled?: string | undefined;
  failures: number;
}

const looksAtOnce = 16;
const longestPause = 30_000;

/** One spell as leader: each CronWorkflow is looked at when it or a run of it changes, and when it is due. */
export class Scheduler {
  readonly #context: CronContext;
  readonly #ended = new AbortController();
  readonly #appointments = new Map<string, Appointment>();
  readonly #slots = new Slots(looksAtOnce);

  constructor(context: CronContext) {
    this.#context = context;
  }

  /** `version` is the CronWorkflow's, if that is what changed. News of our own writes causes no look. */
  hear(target: Target, version?: string): void {
    const key = `${target.namespace}/${target.name}`;
    const appointment = this.#appointments.get(key) ?? { target, isBusy: false, isStale: true, failures: 0 };
    this.#appointments.set(key, appointment);
    if (version === undefined) appointment.isStale = true;
    else appointment.heard = version;
    if (!appointment.isBusy && hasNews(appointment)) this.#arm(key, appointment, 0);
  }

  /** Stops every write now. */
  end(): void {
    this.#ended.abort(new BelayError('Interrupted', 'this controller no longer leads'));
    for (const { cancelAlarm } of this.#appointments.values()) cancelAlarm?.();
  }

  #arm(key: string, appointment: Appointment, at: number): void {
    appointment.cancelAlarm?.();
    if (at === Infinity || this.#ended.signal.aborted) this.#appointments.delete(key);
    else appointment.cancelAlarm = setAlarm(at, () => void this.#keep(key, appointment));
  }

  async #keep(key: string, appointment: Appointment): Promise<void> {
    Object.assign(appointment, { isBusy: true, isStale: false, heard: undefined });
    const wakeAt = await this.#look(appointment);
    appointment.isBusy = false;
    this.#arm(key, appointment, hasNews(appointment) ? 0 : wakeAt);
  }

  /** Resolves to the time of the next look. */
  async #look(appointment: Appointment): Promise<number> {
    const { signal } = this.#ended;
    const { target } = appointment;
    const about = { namespace: target.namespace, cronWorkflow: target.name };
    const retryAt = (): number => Date.now() + Math.min(500 * 2 ** appointment.failures++, longestPause);
    try {
      const release = await this.#slots.take(signal);
      const { wakeAt, version, refusal } = await new Reconciliation(this.#context, target, signal)
        .run()
        .finally(release);
      appointment.handled = version;
      if (refusal === undefined) {
        appointment.failures = 0;
        return wakeAt;
      }
      // The reason may quote the spec, so it goes only where the spec is.
      if (appointment.failures === 0)
        this.#context.log.warn(about, 'cannot submit a workflow; its CronWorkflow says why');
      return Math.min(wakeAt, retryAt());
    } catch (error) {
      if (!signal.aborted && !hasStatus(error, 409))
        this.#context.log.error(
          { ...about, cause: BelayError.from(error).message },
          'cannot update a CronWorkflow; trying again',
        );
      return retryAt();
    }
  }
}

function hasNews({ isStale, heard, handled }: Appointment): boolean {
  return isStale || (heard !== undefined && (compareVersions(heard, handled) ?? 1) > 0);
}

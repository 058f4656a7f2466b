import { BelayError, setAlarm, sleep, Slots, textAt } from '@belay/core';
import { compareVersions, hasStatus } from '@belay/kube';
import { LockTable, semaphoresIn } from '@belay/runner';
import { cleanUpLabel } from './clean-up-rules.ts';
import { cleanUp } from './clean-up.ts';
import type { Context } from './context.ts';
import { Execution } from './execution.ts';
import { IntakePlace, workflowsAtOnce } from './intake-place.ts';
import type { Entry, Roster } from './roster.ts';

const longestPause = 30_000;
/** A backlog of clean-ups queues here, and not in front of running workflows' requests. */
const cleanUpsAtOnce = 8;

/** One spell as leader: an Execution for each unfinished Workflow, and an alarm for each clean-up. */
export class Term {
  readonly #context: Context;
  readonly #unfinished: Roster;
  readonly #untidy: Roster;
  readonly #ended = new AbortController();
  readonly #executions = new Map<string, { readonly execution: Execution; readonly done: Promise<void> }>();
  readonly #alarms = new Map<string, () => void>();
  readonly #cleaners = new Slots(cleanUpsAtOnce);
  readonly #intake = new Slots(workflowsAtOnce);
  readonly #locks: LockTable;
  /** Until one of the first workflows has been read. All that were there at the start have an execution by then. */
  #isRebuilding = true;
  #leaving = false;

  constructor(context: Context, unfinished: Roster, untidy: Roster) {
    this.#context = context;
    this.#unfinished = unfinished;
    this.#untidy = untidy;
    this.#locks = new LockTable(semaphoresIn(context));
    unfinished.onChange = (key, entry) => this.#hear(key, entry);
    untidy.onChange = (key) => this.#schedule(key, 0);
    for (const [key, entry] of unfinished.entries) this.#hear(key, entry);
    for (const key of untidy.entries.keys()) this.#schedule(key, 0);
  }

  get running(): number {
    return this.#executions.size;
  }

  /** Starts nothing more, and gives steps in mid-action this long to have that stored. */
  async leave(grace: number): Promise<void> {
    this.#leaving = true;
    for (const { execution } of this.#executions.values()) execution.leave();
    const all = Promise.all([...this.#executions.values()].map(({ done }) => done));
    await Promise.race([all, sleep(grace, this.#ended.signal).catch(() => {})]);
    this.end();
  }

  /** Stops every write now. Pods keep running, for the next leader. */
  end(): void {
    this.#leaving = true;
    this.#ended.abort(new BelayError('Interrupted', 'this controller no longer leads'));
    this.#locks.close();
    for (const cancel of this.#alarms.values()) cancel();
  }

  #hear(key: string, { target, version }: Entry): void {
    const running = this.#executions.get(key);
    if (running !== undefined) return running.execution.hear(version);
    if (this.#leaving || !this.#unfinished.entries.has(key)) return;
    const resume = this.#isRebuilding ? this.#locks.pause() : undefined;
    const onKnown = (): void => {
      this.#isRebuilding = false;
      resume?.();
    };
    const place = new IntakePlace(this.#intake, this.#ended.signal);
    const execution = new Execution(this.#context, target, {
      signal: this.#ended.signal,
      locks: this.#locks,
      place,
      onKnown,
    });
    this.#executions.set(key, { execution, done: this.#drive(key, execution, place) });
  }

  async #drive(key: string, execution: Execution, place: IntakePlace): Promise<void> {
    for (let failures = 0; !this.#leaving;) {
      const before = this.#unfinished.entries.get(key)?.version;
      try {
        const last = (await execution.drive()) ?? before;
        // It may have been retried, or made anew, while its last run was ending.
        if (!((compareVersions(this.#unfinished.entries.get(key)?.version, last) ?? 0) > 0)) break;
      } catch (error) {
        place.release();
        await sleep(this.#pauseAfter(key, error, failures++), this.#ended.signal).catch(() => {});
      }
    }
    place.release();
    this.#executions.delete(key);
  }

  #schedule(key: string, notBefore: number, failures = 0): void {
    this.#alarms.get(key)?.();
    this.#alarms.delete(key);
    const entry = this.#untidy.entries.get(key);
    if (entry === undefined || this.#leaving) return;
    const due = Number(textAt(entry.labels, cleanUpLabel)) * 1000 || 0;
    const ring = (): void => {
      this.#cleanUp(entry).catch((error: unknown) => {
        // After a conflict, the watch brings the newer version.
        if (!hasStatus(error, 404, 409))
          this.#schedule(key, Date.now() + this.#pauseAfter(key, error, failures), failures + 1);
      });
    };
    this.#alarms.set(key, setAlarm(Math.max(due, notBefore), ring));
  }

  async #cleanUp({ target }: Entry): Promise<void> {
    const { signal } = this.#ended;
    const release = await this.#cleaners.take(signal);
    await cleanUp(this.#context, target, { signal }).finally(release);
  }

  #pauseAfter(key: string, error: unknown, failures: number): number {
    const [namespace, workflow] = key.split('/');
    if (!this.#leaving)
      this.#context.log.error(
        { namespace, workflow, cause: BelayError.from(error).message },
        'cannot update a workflow; trying again',
      );
    return Math.min(500 * 2 ** failures, longestPause);
  }
}

import { CancelScope } from '../coroutines/cancel-scope.ts';
import { Latch, type Routine, type Scheduler } from '../coroutines/scheduler.ts';

/** The daemons of one Steps or DAG node. They run beside the steps that follow them, until that node ends. */
export class Daemons {
  readonly #scheduler: Scheduler;
  readonly #running: { readonly cancelScope: CancelScope; readonly ended: Latch }[] = [];
  readonly #deferred: Routine<unknown>[] = [];

  constructor(scheduler: Scheduler) {
    this.#scheduler = scheduler;
  }

  /** The latch that it returns opens when the daemon is ready, or has ended without being ready. */
  start(outer: CancelScope, run: (cancelScope: CancelScope, onReady: () => void) => Routine<unknown>): Latch {
    const [cancelScope, ready, ended] = [new CancelScope(this.#scheduler), new Latch(), new Latch()];
    const stopListening = outer.onCancel((cancellation) => cancelScope.cancel(cancellation));
    this.#running.push({ cancelScope, ended });
    const daemon = run(cancelScope, () => ready.open());
    this.#scheduler.spawn(daemon, () => {
      stopListening();
      ready.open();
      ended.open();
    });
    return ready;
  }

  /** Runs a daemon's hooks once the daemons have stopped. */
  defer(routine: Routine<unknown>): void {
    this.#deferred.push(routine);
  }

  *stop(): Routine<void> {
    while (this.#running.length > 0) {
      // After a restart, a daemon has to be resumed before it can be stopped.
      yield* this.#scheduler.afterOthers();
      const running = this.#running.splice(0);
      for (const { cancelScope } of running)
        cancelScope.cancel({ reason: 'TemplateEnded', message: 'its template has ended' });
      for (const { ended } of running) yield* ended.wait();
      yield* this.#scheduler.all(this.#deferred.splice(0), (routine) => routine);
    }
  }
}

import type { Call, Ended, Run } from './call.ts';
import { Region } from './region.ts';
import { Inbox, type Routine } from './scheduler.ts';

/** The one reason for a halt that counts as a daemon's success. */
export const boundaryEnded = 'its template has ended';

/** The daemons of one Steps or DAG node. They run beside what follows them, until that node ends. */
export class Daemons {
  readonly #run: Run;
  readonly #running: { readonly region: Region; readonly ended: Inbox<object> }[] = [];
  readonly #afterwards: Routine<unknown>[] = [];

  constructor(run: Run) {
    this.#run = run;
  }

  /** Returns when it is ready, or has ended without ever being so. */
  *start(call: Call, begin: (call: Call) => Routine<Ended>): Routine<Ended> {
    const { scheduler, nodes } = this.#run;
    const [region, news, ended] = [new Region(scheduler), new Inbox<object>(), new Inbox<object>()];
    const detach = call.region.onHalt((reason) => region.halt(reason));
    this.#running.push({ region, ended });
    scheduler.spawn(begin({ ...call, region, onReady: () => news.put({}) }), () => {
      detach();
      for (const inbox of [news, ended]) inbox.put({});
    });
    const existing = nodes.named(call.name);
    if (existing === undefined || !nodes.wasReady(existing)) yield* news.take();
    return nodes.named(call.name);
  }

  /** For the hooks of a daemon, which wait for its end. */
  afterwards(routine: Routine<unknown>): void {
    this.#afterwards.push(routine);
  }

  *stop(): Routine<void> {
    while (this.#running.length > 0) {
      // After a restart, a daemon has to be taken up before it can be stopped.
      yield* this.#run.scheduler.afterOthers();
      const running = this.#running.splice(0);
      for (const { region } of running) region.halt(boundaryEnded);
      for (const { ended } of running) yield* ended.take();
      yield* this.#run.scheduler.all(this.#afterwards.splice(0));
    }
  }
}

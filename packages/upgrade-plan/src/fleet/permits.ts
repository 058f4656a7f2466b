import { Semaphore, type Signals } from '@belay/core';

/** One cluster's place among those of a wave that are upgraded at once. */
export interface Permit extends Disposable {
  /** Passes the place on, once no other cluster has. The signals end that wait. */
  giveUp(signals: Signals): Promise<void>;
  /** Resolves when the cluster has a place again. */
  regain(signals: Signals): Promise<void>;
}

/**
 * A wave's limit. Only one cluster at a time may give its place up in the middle of an upgrade: if the upgrade is what
 * makes API servers vanish, it must not go on through the whole wave.
 */
export class WavePermits {
  readonly #places: Semaphore;
  readonly #absences = new Semaphore(1);

  constructor(maxParallel: number) {
    this.#places = new Semaphore(maxParallel);
  }

  async acquire(signals: Signals): Promise<Permit> {
    let leavePlace = await this.#places.acquire(signals);
    let endAbsence: (() => void) | undefined;
    let regaining: Promise<void> | undefined;
    const regain = async (until: Signals): Promise<void> => {
      leavePlace = await this.#places.acquire(until);
      endAbsence?.();
      [endAbsence, regaining] = [undefined, undefined];
    };
    return {
      giveUp: async (until) => {
        endAbsence ??= await this.#absences.acquire(until);
        leavePlace();
      },
      regain: async (until) => endAbsence && (regaining ??= regain(until)),
      [Symbol.dispose]: () => {
        leavePlace();
        endAbsence?.();
      },
    };
  }
}

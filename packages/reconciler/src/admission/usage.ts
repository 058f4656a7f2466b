/** The share of the processor that may be used without end, and the milliseconds that may be used on top of it. */
const allowance = { share: 0.25, burst: 100 };
/** So that a workflow is light again within 4 seconds of its last work. */
const maxDebt = 1000;

/** How much of the processor a workflow or a namespace has had of late, as a leaky bucket. Pure. */
export class Usage {
  /** When all that has been charged would have been used at the allowed share. */
  #paidAt = -Infinity;

  /** Time spent `waiting` for the processor pays nothing back, or many heavy workflows would make each other light. */
  charge(milliseconds: number, now: number, waiting = 0): void {
    const paidAt = Math.max(this.#paidAt + waiting, now) + milliseconds / allowance.share;
    this.#paidAt = Math.min(paidAt, now + maxDebt / allowance.share);
  }

  debt(now: number): number {
    return Math.max(this.#paidAt - now, 0) * allowance.share;
  }

  isHeavy(now: number): boolean {
    return this.debt(now) > allowance.burst;
  }
}

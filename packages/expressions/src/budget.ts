import { BelayError, limits } from '@belay/core';

const maxSteps = 2_000_000;
const charactersPerStep = 32;

/** The work that one evaluation may do. It counts steps, not time, so that a result is the same everywhere. */
export class Budget {
  #steps = 0;

  spend(steps: number): void {
    this.#steps += Math.max(steps, 0);
    if (this.#steps > maxSteps) throw exceeded(`it takes more than ${maxSteps} steps`);
  }

  /** Charges for a text that is read, or about to be made. */
  spendOnText(length: number): void {
    if (length > limits.bytes) throw exceeded(`it makes a text of more than ${limits.bytes / 2 ** 20} MiB`);
    this.spend(length / charactersPerStep);
  }

  /** Charges for entering a nested value, and returns the new depth. */
  descend(depth: number): number {
    if (depth >= limits.depth) throw exceeded(`a value is nested more than ${limits.depth} deep`);
    this.spend(1);
    return depth + 1;
  }
}

function exceeded(reason: string): BelayError {
  return new BelayError('LimitExceeded', reason, { remedy: 'Do work of this size in a step.' });
}

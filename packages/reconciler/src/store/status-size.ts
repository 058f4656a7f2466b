import type { NodeStatus } from '@belay/workflow';

/** Every write of a status costs its whole size, in time and in memory that all workflows share. */
const maxNodes = 25_000;
const maxCharacters = 64 * 2 ** 20;

/** Estimates the size of a status from its nodes, without the cost of serializing it. */
export class StatusSize {
  readonly #sizes = new Map<string, number>();
  readonly #allowance: number;
  #characters = 0;

  /** `isEnding` leaves a workflow that has met the limit some room for its exit handlers. */
  constructor(isEnding = false) {
    this.#allowance = isEnding ? 1.05 : 1;
  }

  get nodes(): number {
    return this.#sizes.size;
  }

  get isOverLimit(): boolean {
    return (
      this.#sizes.size > maxNodes * this.#allowance || this.#characters > maxCharacters * this.#allowance
    );
  }

  /** A node that was counted before replaces its earlier size. */
  update(nodes: readonly NodeStatus[]): void {
    for (const { id, name, message, inputs, outputs } of nodes) {
      const parameters = [...(inputs?.parameters ?? []), ...(outputs?.parameters ?? [])];
      const texts = [
        name,
        message,
        outputs?.result,
        ...parameters.map(({ value }) => value),
        ...(inputs?.artifacts ?? []).map(({ raw }) => raw?.data),
      ];
      const size = texts.reduce((sum, text) => sum + (text?.length ?? 0), 0);
      this.#characters += size - (this.#sizes.get(id) ?? 0);
      this.#sizes.set(id, size);
    }
  }
}

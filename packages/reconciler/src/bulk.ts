import type { NodeStatus } from '@belay/workflow';

/** Every write of a status costs its whole size, in time and in memory that all workflows share. */
const mostNodes = 25_000;
const mostCharacters = 64 * 2 ** 20;

/** Tells that a status has outgrown the controller, without the cost of writing it out. */
export class Bulk {
  readonly #sizes = new Map<string, number>();
  #characters = 0;

  get isExcessive(): boolean {
    return this.#sizes.size > mostNodes || this.#characters > mostCharacters;
  }

  /** A node that is weighed again counts once. */
  weigh(nodes: readonly NodeStatus[]): void {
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

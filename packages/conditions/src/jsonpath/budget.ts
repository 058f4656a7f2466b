import { LimitError, limits } from '../limits.ts';

/** Unions, ranges and `..` multiply each other's work, so a short template could run for hours. */
export class Budget {
  #visits = 0;
  #characters = 0;

  visit(values: number): void {
    this.#visits += values;
    if (this.#visits > limits.visits) {
      throw new LimitError(`it visits more than the limit of ${limits.visits} values`);
    }
  }

  write(text: string): string {
    this.#characters += text.length;
    if (this.#characters > limits.outputCharacters) {
      throw new LimitError(`its output is longer than the limit of ${limits.outputCharacters} characters`);
    }
    return text;
  }
}

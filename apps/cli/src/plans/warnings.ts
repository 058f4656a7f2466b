import type { Terminal } from '../terminal.ts';

/** The check before a plan and each upgrade in it may find the same thing. This says it once. */
export class Warnings {
  readonly #terminal: Terminal;
  readonly #shown = new Set<string>();

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
  }

  get shown(): string[] {
    return [...this.#shown];
  }

  general(warning: string): void {
    if (!this.#shown.has(warning)) this.#terminal.warning(warning);
    this.#shown.add(warning);
  }

  readonly about = (component: string, warning: string): void => {
    if (!this.#shown.has(warning)) this.general(`${component}: ${warning}`);
  };
}

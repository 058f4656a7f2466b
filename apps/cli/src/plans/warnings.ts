import type { Terminal } from '../terminal.ts';

/** Shows each warning once, since a plan's checks and its upgrades may find the same thing. */
export class Warnings {
  readonly #terminal: Terminal;
  readonly #shown = new Set<string>();

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
  }

  get shown(): string[] {
    return [...this.#shown];
  }

  readonly warn = (warning: string): void => {
    if (!this.#shown.has(warning)) this.#terminal.warning(warning);
    this.#shown.add(warning);
  };

  readonly warnAbout = (component: string, warning: string): void => {
    if (!this.#shown.has(warning)) this.warn(`${component}: ${warning}`);
  };
}

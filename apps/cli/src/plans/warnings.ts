import type { Terminal } from '../terminal.ts';

/** Shows each warning once, since a plan's checks and its upgrades may find the same thing. */
export function warnOnce(terminal: Terminal, warning: string, component?: string): void {
  const text = component === undefined ? warning : `${component}: ${warning}`;
  if (!terminal.warnings.some((shown) => shown === warning || shown === text)) terminal.warning(text);
}

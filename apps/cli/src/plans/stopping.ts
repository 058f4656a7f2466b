import { listenForInterrupts, type Interrupts } from '../interrupts.ts';
import type { Terminal } from '../terminal.ts';

/** Listens for interrupts, and says at the first that a plan can be continued. */
export function stopOnInterrupt(terminal: Terminal): Interrupts {
  const interrupts = listenForInterrupts();
  interrupts.first.addEventListener('abort', () =>
    terminal.note('Stopping. Run the same command again to continue.'),
  );
  return interrupts;
}

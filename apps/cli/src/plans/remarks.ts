import { withRemedy } from '@belay/helm-recovery';
import { remarksOn, type ReadyComponent } from '@belay/upgrade-plan';
import type { Terminal } from '../terminal.ts';
import { warnOnce } from './warnings.ts';

/** Shows what the checks of one cluster have found. `context` is given for a cluster of a fleet. */
export function showRemarks(ready: readonly ReadyComponent[], terminal: Terminal, context?: string): void {
  for (const prepared of ready) {
    const { component, before, rotatedValues } = prepared;
    const subject = context === undefined ? component.id : `${context}/${component.id}`;
    for (const api of before.unavailableApis) warnOnce(terminal, withRemedy(api), context);
    if (rotatedValues.size > 0)
      terminal.note(`${subject}: keeping the rotated ${[...rotatedValues.keys()].join(', ')}`);
    for (const remark of remarksOn(prepared, ready)) warnOnce(terminal, remark, subject);
  }
}

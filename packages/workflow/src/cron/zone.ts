import { BelayError } from '@belay/core';
import { Zone } from '@belay/expressions';

/** Go's name for the zone of the machine. */
export const machineZone = 'Local';

export function checkZone(zone: string): void {
  try {
    Zone.named(zone);
  } catch {
    throw new BelayError('InvalidWorkflow', `'${zone}' is not a time zone`, {
      remedy: 'Use an IANA name, such as Europe/Paris or UTC.',
    });
  }
}

/** How far the zone's clocks are ahead of UTC at an instant, in milliseconds. */
export function offsetAt(zone: string, instant: number): number {
  return Zone.named(zone).offsetAt(instant);
}

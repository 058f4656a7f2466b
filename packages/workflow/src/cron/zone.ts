import { BelayError } from '@belay/core';

/** Go's name for the zone of the machine. */
export const machineZone = 'Local';

/** Making one takes a hundred times as long as using it. There are only some 600 zones. */
const formats = new Map<string, Intl.DateTimeFormat>();

export function checkZone(zone: string): void {
  if (zone !== machineZone) formatFor(zone);
}

/** How far the zone's clocks are ahead of UTC at an instant, in milliseconds. */
export function offsetAt(zone: string, instant: number): number {
  const [, sign, hours = 0, minutes = 0] =
    /GMT([+\-−])(\d+):(\d+)/.exec(formatFor(zone).format(instant)) ?? [];
  return (sign === '+' ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

function formatFor(zone: string): Intl.DateTimeFormat {
  const key = zone.toLowerCase();
  try {
    const format =
      formats.get(key) ?? new Intl.DateTimeFormat('en-US', { timeZone: zone, timeZoneName: 'longOffset' });
    formats.set(key, format);
    return format;
  } catch {
    throw new BelayError('InvalidWorkflow', `'${zone}' is not a time zone`, {
      remedy: 'Use an IANA name, such as Europe/Paris or UTC.',
    });
  }
}

export const months =
  'January February March April May June July August September October November December'.split(' ');
export const weekdays = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

/** Go's `time.Month` or `time.Weekday`: a number that is written as a name. */
export class CalendarValue {
  readonly type: 'time.Month' | 'time.Weekday';
  readonly number: bigint;

  constructor(type: CalendarValue['type'], number: number) {
    this.type = type;
    this.number = BigInt(number);
  }

  toString(): string {
    const index = Number(this.number);
    return (this.type === 'time.Month' ? months[index - 1] : weekdays[index]) ?? '';
  }
}

export function dayOfYear(wall: Date): number {
  return Math.round((wall.getTime() - new Date(wall).setUTCMonth(0, 1)) / 86_400_000) + 1;
}

/** The year of ISO 8601 to which the day's week belongs, which is that of its Thursday. */
export function yearOfWeek(wall: Date): number {
  return new Date(wall.getTime() + (4 - (wall.getUTCDay() || 7)) * 86_400_000).getUTCFullYear();
}

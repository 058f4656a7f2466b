// Go writes a date format as its reference date would look: Mon Jan 2 15:04:05 MST 2006.
import { Instant, offsetOf, Zone } from './instant.ts';

export const rfc3339 = '2006-01-02T15:04:05.999999999Z07:00';

const months = 'January February March April May June July August September October November December'.split(
  ' ',
);
const weekdays = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

type Part = 'year' | 'month' | 'day' | 'hour' | 'minute' | 'second' | 'millisecond' | 'half' | 'offset';

interface Element {
  readonly write: (wall: Date, at: Instant) => string;
  readonly pattern: RegExp;
  readonly read?: readonly [Part, (text: string) => number];
}

function numeric(part: Part, width: number, of: (wall: Date) => number): Element {
  const pattern = new RegExp(width === 1 ? '^\\d\\d?' : `^\\d{${width}}`);
  return { write: (wall) => padded(of(wall), width), pattern, read: [part, Number] };
}

function named(all: readonly string[], length: number | undefined, of: (wall: Date) => number): Element {
  const names = all.map((name) => name.slice(0, length));
  const number = (text: string): number =>
    names.findIndex((name) => name.toLowerCase() === text.toLowerCase()) + 1;
  return {
    write: (wall) => names[of(wall)] ?? '',
    pattern: new RegExp(`^(?:${names.join('|')})`, 'i'),
    ...(all === months && { read: ['month', number] }),
  };
}

function halfOfDay(morning: string, evening: string): Element {
  return {
    write: (wall) => (wall.getUTCHours() < 12 ? morning : evening),
    pattern: new RegExp(`^(?:${morning}|${evening})`),
    read: ['half', (text) => (text === morning ? 0 : 12)],
  };
}

function offset(token: string): Element {
  return {
    write: (_, at) => offsetText(at, token),
    pattern: /^(?:Z|[+-]\d\d(?::?\d\d)?)/,
    read: ['offset', offsetOf],
  };
}

function fraction(token: string): Element {
  const write = (wall: Date): string => {
    const text =
      token.charAt(0) +
      padded(wall.getUTCMilliseconds(), 3)
        .padEnd(9, '0')
        .slice(0, token.length - 1);
    return token.endsWith('9') ? text.replace(/[.,]?0*$/, '') : text;
  };
  const read = (text: string): number => Number(text.slice(1, 4).padEnd(3, '0'));
  return { write, pattern: /^(?:[.,]\d+)?/, read: ['millisecond', read] };
}

const year = (wall: Date): number => wall.getUTCFullYear();
const month = (wall: Date): number => wall.getUTCMonth();
const day = (wall: Date): number => wall.getUTCDate();
const weekday = (wall: Date): number => wall.getUTCDay();
const clockHour = (wall: Date): number => wall.getUTCHours() % 12 || 12;

const elements = new Map<string, Element>([
  ['2006', numeric('year', 4, year)],
  [
    '06',
    {
      ...numeric('year', 2, (wall) => year(wall) % 100),
      read: ['year', (text) => Number(text) + (text < '69' ? 2000 : 1900)],
    },
  ],
  ['January', named(months, undefined, month)],
  ['Jan', named(months, 3, month)],
  ['Monday', named(weekdays, undefined, weekday)],
  ['Mon', named(weekdays, 3, weekday)],
  ['01', numeric('month', 2, (wall) => month(wall) + 1)],
  ['1', numeric('month', 1, (wall) => month(wall) + 1)],
  ['02', numeric('day', 2, day)],
  ['2', numeric('day', 1, day)],
  ['_2', { write: (wall) => String(day(wall)).padStart(2), pattern: /^ ?\d\d?/, read: ['day', Number] }],
  ['002', { write: (wall) => padded(dayOfYear(wall), 3), pattern: /^\d{3}/, read: ['day', Number] }],
  ['15', { ...numeric('hour', 2, (wall) => wall.getUTCHours()), pattern: /^\d\d?/ }],
  ['03', numeric('hour', 2, clockHour)],
  ['3', numeric('hour', 1, clockHour)],
  ['04', numeric('minute', 2, (wall) => wall.getUTCMinutes())],
  ['4', numeric('minute', 1, (wall) => wall.getUTCMinutes())],
  ['05', numeric('second', 2, (wall) => wall.getUTCSeconds())],
  ['5', numeric('second', 1, (wall) => wall.getUTCSeconds())],
  ['PM', halfOfDay('AM', 'PM')],
  ['pm', halfOfDay('am', 'pm')],
  [
    'MST',
    { write: (_, at) => (at.zone === Zone.utc ? 'UTC' : offsetText(at, '-0700')), pattern: /^[A-Z]{3,5}/ },
  ],
]);

const token =
  /(January|Jan(?![a-z])|Monday|Mon(?![a-z])|MST|2006|002|_2(?!006)|0[1-6]|15|[1-5]|PM|pm|[-Z]07(?::?00)?|[.,](?:0{1,9}|9{1,9})(?!\d))/;

function elementOf(text: string): Element {
  return elements.get(text) ?? (text.includes('07') ? offset(text) : fraction(text));
}

export function formatTime(at: Instant, layout: string): string {
  const { wall } = at;
  return layout
    .split(token)
    .map((piece, index) => (index % 2 === 0 ? piece : elementOf(piece).write(wall, at)))
    .join('');
}

/** Undefined unless `text` is a real date in that layout. `zone` is for a text that gives no offset. */
export function parseTime(text: string, layout: string, zone: Zone = Zone.utc): Instant | undefined {
  const parts: Partial<Record<Part, number>> = {};
  let rest = text;
  // Go takes a fraction after the seconds whether or not the layout shows one.
  for (const [index, piece] of layout
    .replace(/05(?![.,])/, '05.9')
    .split(token)
    .entries()) {
    const element = index % 2 === 0 ? undefined : elementOf(piece);
    const found = element === undefined ? piece : element.pattern.exec(rest)?.[0];
    if (found === undefined || !rest.startsWith(found)) return undefined;
    rest = rest.slice(found.length);
    if (element?.read) parts[element.read[0]] = element.read[1](found);
  }
  const wall = rest === '' ? wallOf(parts, layout.includes('002')) : undefined;
  if (wall === undefined) return undefined;
  const actual =
    parts.offset === undefined ? zone : parts.offset === 0 ? Zone.utc : new Zone('', parts.offset);
  return new Instant(actual.timeOf(wall), actual);
}

function wallOf(parts: Partial<Record<Part, number>>, countsDaysOfYear: boolean): number | undefined {
  const { hour = 0, minute = 0, second = 0, half } = parts;
  const wall = new Date(0);
  wall.setUTCFullYear(parts.year ?? 0, (parts.month ?? 1) - 1, parts.day ?? 1);
  const isRealDay = year(wall) === (parts.year ?? 0) && (countsDaysOfYear || day(wall) === (parts.day ?? 1));
  if (!isRealDay || hour > 23 || minute > 59 || second > 59) return undefined;
  return wall.setUTCHours(
    half === undefined ? hour : (hour % 12) + half,
    minute,
    second,
    parts.millisecond ?? 0,
  );
}

export function dayOfYear(wall: Date): number {
  return Math.round((wall.getTime() - new Date(wall).setUTCMonth(0, 1)) / 86_400_000) + 1;
}

function offsetText(at: Instant, layout: string): string {
  const minutes = Math.trunc(at.zone.offsetAt(at.time) / 60_000);
  if (minutes === 0 && layout.startsWith('Z')) return 'Z';
  const size = Math.abs(minutes);
  const rest = layout.slice(3).replace('00', padded(size % 60, 2));
  return `${minutes < 0 ? '-' : '+'}${padded(Math.trunc(size / 60), 2)}${rest}`;
}

function padded(value: number, width: number): string {
  return String(value).padStart(width, '0');
}

// Go writes a date format as its reference date would look: Mon Jan 2 15:04:05 MST 2006.
import { dayOfYear, months, weekdays } from './calendar.ts';
import { Duration, Instant, offsetOf, Zone } from './instant.ts';

export const rfc3339 = '2006-01-02T15:04:05.999999999Z07:00';

type Part =
  | 'year'
  | 'month'
  | 'day'
  | 'hour'
  | 'minute'
  | 'second'
  | 'nanosecond'
  | 'yearDay'
  | 'half'
  | 'offset';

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
    pattern: new RegExp(
      `^(?:${token.startsWith('Z') ? 'Z|' : ''}[+-]${token.slice(1).replace(/\d/g, '\\d')})`,
    ),
    read: ['offset', offsetOf],
  };
}

function fraction(token: string): Element {
  const write = (_: Date, at: Instant): string => {
    const text = token.charAt(0) + padded(Number(at.fraction), 9).slice(0, token.length - 1);
    return token.endsWith('9') ? text.replace(/[.,]?0*$/, '') : text;
  };
  const read = (text: string): number => Number(text.slice(1, 10).padEnd(9, '0'));
  const pattern = token.endsWith('9') ? /^(?:[.,]\d+)?/ : new RegExp(`^[.,]\\d{${token.length - 1}}`);
  return { write, pattern, read: ['nanosecond', read] };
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
  ['002', { write: (wall) => padded(dayOfYear(wall), 3), pattern: /^\d{3}/, read: ['yearDay', Number] }],
  [
    '__2',
    {
      write: (wall) => String(dayOfYear(wall)).padStart(3),
      pattern: /^ {0,2}\d{1,3}/,
      read: ['yearDay', Number],
    },
  ],
  ['15', { ...numeric('hour', 2, (wall) => wall.getUTCHours()), pattern: /^\d\d?/ }],
  ['03', numeric('hour', 2, clockHour)],
  ['3', numeric('hour', 1, clockHour)],
  ['04', numeric('minute', 2, (wall) => wall.getUTCMinutes())],
  ['4', numeric('minute', 1, (wall) => wall.getUTCMinutes())],
  ['05', numeric('second', 2, (wall) => wall.getUTCSeconds())],
  ['5', numeric('second', 1, (wall) => wall.getUTCSeconds())],
  ['PM', halfOfDay('AM', 'PM')],
  ['pm', halfOfDay('am', 'pm')],
  ['MST', { write: (_, at) => zoneText(at), pattern: /^(?:UTC|GMT|[A-Z]{3,4}T|[A-Z]{3}|[+-]\d+)/ }],
]);

const token =
  /(January|Jan(?![a-z])|Monday|Mon(?![a-z])|MST|2006|002|__2|_2(?!006)|0[1-6]|15|[1-5]|PM|pm|[-Z]07(?::00:00|0000|:?00)?|[.,](?:0{1,9}|9{1,9})(?!\d))/;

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
  let abbreviation: string | undefined;
  const take = ({ pattern, read }: Pick<Element, 'pattern' | 'read'>): string | undefined => {
    const found = pattern.exec(rest)?.[0];
    rest = rest.slice(found?.length);
    if (read && found !== undefined) parts[read[0]] = read[1](found);
    return found;
  };
  const pieces = layout.split(token);
  for (const [index, piece] of pieces.entries()) {
    const element = index % 2 === 0 ? undefined : elementOf(piece);
    const found = take(element ?? { pattern: literal(piece) });
    if (found === undefined) return undefined;
    if (element && piece === 'MST') abbreviation = found;
    // Go takes a fraction after the seconds whether or not the layout shows one.
    const showsFraction = pieces[index + 1] === '' && /^[.,]/.test(pieces[index + 2] ?? '');
    if (element?.read?.[0] === 'second' && !showsFraction) take(fraction('.9'));
  }
  const wall = rest === '' ? wallOf(parts) : undefined;
  if (wall === undefined) return undefined;
  const actual = zoneOf(wall, zone, parts.offset, abbreviation);
  return new Instant(actual.timeOf(wall), actual).plus(new Duration(BigInt(parts.nanosecond ?? 0)));
}

/** Spaces in a layout stand for any number of them. */
function literal(text: string): RegExp {
  return new RegExp(`^${text.replace(/[^\w ]/g, '\\$&').replace(/ +/g, '(?: +|$)')}`);
}

/** The usual zone, if it fits what the text says. Go knows the offset of no other abbreviation. */
function zoneOf(
  wall: number,
  usual: Zone,
  written: number | undefined,
  abbreviation: string | undefined,
): Zone {
  const time = written === undefined ? usual.timeOf(wall) : wall - written;
  const fits =
    (written === undefined || usual.offsetAt(time) === written) &&
    (abbreviation === undefined || usual.abbreviationAt(time) === abbreviation);
  if (fits) return usual;
  return !written && (abbreviation ?? 'UTC') === 'UTC'
    ? Zone.utc
    : new Zone(abbreviation ?? '', written ?? 0);
}

function wallOf(parts: Partial<Record<Part, number>>): number | undefined {
  const { hour = 0, minute = 0, second = 0, half, yearDay } = parts;
  const wall = new Date(0);
  if (yearDay === undefined) wall.setUTCFullYear(parts.year ?? 0, (parts.month ?? 1) - 1, parts.day ?? 1);
  else wall.setUTCFullYear(parts.year ?? 0, 0, yearDay);
  const isRealDay =
    year(wall) === (parts.year ?? 0) &&
    day(wall) === (parts.day ?? day(wall)) &&
    month(wall) + 1 === (parts.month ?? month(wall) + 1);
  if (!isRealDay || hour > 23 || minute > 59 || second > 59) return undefined;
  return wall.setUTCHours(half === undefined ? hour : (hour % 12) + half, minute, second);
}

/** The zone's abbreviation, or else its offset. */
export function zoneText(at: Instant): string {
  const { zone, time } = at;
  const offsetLayout = zone.name !== '' && zone.offsetAt(time) % 3_600_000 === 0 ? '-07' : '-0700';
  return zone.abbreviationAt(time) ?? offsetText(at, offsetLayout);
}

function offsetText(at: Instant, layout: string): string {
  const offsetTime = at.zone.offsetAt(at.time);
  if (offsetTime === 0 && layout.startsWith('Z')) return 'Z';
  const fields = new Date(Math.abs(offsetTime)).toISOString().slice(11, 19).split(':');
  return (offsetTime < 0 ? '-' : '+') + layout.slice(1).replace(/\d\d/g, () => fields.shift() ?? '');
}

function padded(value: number, width: number): string {
  return (value < 0 ? '-' : '') + String(Math.abs(value)).padStart(width, '0');
}

import { BelayError, parseDuration } from '@belay/core';
import { checkZone } from './zone.ts';

/** The wall-clock times that five fields allow. */
export interface Calendar {
  readonly minutes: ReadonlySet<number>;
  readonly hours: ReadonlySet<number>;
  readonly days: ReadonlySet<number>;
  readonly months: ReadonlySet<number>;
  readonly weekdays: ReadonlySet<number>;
  /** When both kinds of day are restricted, a date has to meet only one. */
  readonly eitherDay: boolean;
}

export type Schedule =
  | { readonly type: 'calendar'; readonly calendar: Calendar; readonly zone: string | undefined }
  | { readonly type: 'interval'; readonly milliseconds: number };

interface Field {
  readonly name: string;
  readonly least: number;
  readonly most: number;
  /** Names for the values, from `least` on. */
  readonly words?: readonly string[];
}

const minute: Field = { name: 'minute', least: 0, most: 59 };
const hour: Field = { name: 'hour', least: 0, most: 23 };
const day: Field = { name: 'day of the month', least: 1, most: 31 };
const month: Field = {
  name: 'month',
  least: 1,
  most: 12,
  words: 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' '),
};
const weekday: Field = {
  name: 'day of the week',
  least: 0,
  most: 6,
  words: 'sun mon tue wed thu fri sat'.split(' '),
};

const shorthands: ReadonlyMap<string, string> = new Map([
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
  ['@monthly', '0 0 1 * *'],
  ['@weekly', '0 0 * * 0'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@hourly', '0 * * * *'],
]);

/** Reads the dialect of Go's robfig/cron, which Argo and CronJobs use. `timezone` is the spec's. */
export function parseSchedule(text: string, timezone?: string): Schedule {
  const words = text.trim().split(/\s+/);
  const ownZone = /^(?:CRON_)?TZ=(.*)/.exec(words[0] ?? '')?.[1];
  if (ownZone !== undefined && timezone)
    throw malformed('it names a time zone, and so does timezone', 'Keep one.');
  const zone = ownZone === undefined ? timezone || undefined : ownZone || 'UTC';
  if (zone !== undefined) checkZone(zone);
  const [first = '', ...rest] = words.slice(ownZone === undefined ? 0 : 1);
  if (first === '@every') {
    const seconds = Math.floor(parseDuration(rest.join(' ')) / 1000);
    return { type: 'interval', milliseconds: Math.max(seconds, 1) * 1000 };
  }
  const spelled = rest.length === 0 ? shorthands.get(first) : undefined;
  if (first.startsWith('@') && spelled === undefined)
    throw malformed(
      `'${[first, ...rest].join(' ')}' is not a shorthand`,
      `Use @every or one of ${[...shorthands.keys()].join(', ')}.`,
    );
  return { type: 'calendar', calendar: calendarOf(spelled?.split(' ') ?? [first, ...rest]), zone };
}

function calendarOf(fields: readonly string[]): Calendar {
  if (fields.length !== 5)
    throw malformed(
      'a schedule has five fields',
      'Give the minute, hour, day of the month, month and day of the week.',
    );
  const [minutes = '', hours = '', days = '', months = '', weekdays = ''] = fields;
  // A star with a step counts as a restriction, which it does not in Vixie cron.
  const isOpen = (field: string): boolean => field.split(',').some((term) => /^[*?](\/0*1)?$/.test(term));
  return {
    minutes: valuesOf(minutes, minute),
    hours: valuesOf(hours, hour),
    days: valuesOf(days, day),
    months: valuesOf(months, month),
    weekdays: valuesOf(weekdays, weekday),
    eitherDay: !isOpen(days) && !isOpen(weekdays),
  };
}

function valuesOf(text: string, field: Field): Set<number> {
  const terms = text.split(',').filter(Boolean);
  return new Set((terms.length > 0 ? terms : [text]).flatMap((term) => expand(term, field)));
}

function expand(term: string, field: Field): number[] {
  const [, star, from, to, step] = /^(?:([*?])|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(term) ?? [];
  const first = star ? field.least : numberOf(from, field);
  const isUnbounded = star !== undefined || (to === undefined && step !== undefined);
  const last = isUnbounded ? field.most : numberOf(to ?? from, field);
  const stride = Number(step ?? 1);
  if (!(field.least <= first && first <= last && last <= field.most && stride > 0)) {
    throw malformed(
      `'${term}' is not valid as the ${field.name}`,
      `Use *, or a value or rising range from ${field.least} to ${field.most}, with an optional /step.`,
    );
  }
  return Array.from(
    { length: Math.floor((last - first) / stride) + 1 },
    (_, index) => first + index * stride,
  );
}

/** NaN for what is neither a number nor one of the field's names. */
function numberOf(word: string | undefined, { least, words = [] }: Field): number {
  const place = words.indexOf(word?.toLowerCase() ?? '');
  if (place >= 0) return least + place;
  return /^\d+$/.test(word ?? '') ? Number(word) : Number.NaN;
}

function malformed(reason: string, remedy: string): BelayError {
  return new BelayError('InvalidWorkflow', reason, { remedy });
}

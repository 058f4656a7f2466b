import { BelayError } from './error.ts';

const millisecondsPer: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
};

const term = /(?:^\+)?(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h|d)/gy;
/** What Go can hold: 2^63 nanoseconds. */
const longest = 2 ** 63 / 1e6;

/** Milliseconds in a Go duration such as `1h30m`. With `bareSeconds`, a whole number counts as seconds; with `days`, `30d` is one too. */
export function parseDuration(text: string, { bareSeconds = false, days = false } = {}): number {
  const spelled = text === '0' || (bareSeconds && /^\d+$/.test(text)) ? `${text}s` : text;
  let milliseconds = 0;
  let read = 0;
  for (const [whole, amount, unit = ''] of spelled.matchAll(term)) {
    milliseconds += Number(amount) * (millisecondsPer[unit] ?? 0);
    read += whole.length;
  }
  if (read === 0 || read < spelled.length || (!days && text.includes('d'))) {
    throw new BelayError('InvalidDuration', `'${text}' is not a duration`, {
      remedy: `Write a number and a unit, such as ${days ? '12h or 30d' : '500ms, 30s, 5m or 1h30m'}.`,
    });
  }
  if (milliseconds < longest) return milliseconds;
  throw new BelayError('InvalidDuration', `'${text}' is longer than the limit of 292 years`);
}

/** For people: `12ms`, `1.5s`, `2m5s`, `1h3m`. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds < 999.5) return `${Math.round(milliseconds)}ms`;
  if (milliseconds < 59_950) return `${Number((milliseconds / 1000).toFixed(1))}s`;
  const seconds = Math.round(milliseconds / 1000);
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes}m${seconds % 60 === 0 ? '' : `${seconds % 60}s`}`;
  return `${Math.floor(minutes / 60)}h${minutes % 60 === 0 ? '' : `${minutes % 60}m`}`;
}

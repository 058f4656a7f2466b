import { formatDuration } from '@belay/core';

/** One line of the report, and whether its figure meets the target. */
export interface Result {
  readonly line: string;
  readonly isMet: boolean;
}

type Bound = { readonly atLeast: number } | { readonly atMost: number };
type Timing = readonly [label: string, milliseconds: number];

function judge(text: string, value: number, bound: Bound, unit = ''): Result {
  const [words, isMet] =
    'atLeast' in bound
      ? [`at least ${bound.atLeast}`, value >= bound.atLeast]
      : [`at most ${bound.atMost}`, value <= bound.atMost];
  return { line: `${text} (${words}${unit}: ${isMet ? 'met' : 'MISSED'})`, isMet };
}

const show = ([label, milliseconds]: Timing): string => `${label} ${formatDuration(milliseconds)}`;

export function figure(title: string, value: number, bound: Bound): Result {
  return judge(`${title}: ${value.toFixed(2)}`, value, bound);
}

export function ratio(title: string, first: number, second: number, bound: Bound): Result {
  return figure(`${title}, ${first.toFixed(0)} / ${second.toFixed(0)}`, first / second, bound);
}

export function timeRatio(title: string, first: Timing, second: Timing, bound: Bound): Result {
  const value = first[1] / second[1];
  return judge(
    `${title}: ${show(first)} / ${show(second)} = ${value.toFixed(value < 2 ? 2 : 1)}`,
    value,
    bound,
  );
}

/** The bound is in seconds. */
export function timeDifference(title: string, first: Timing, second: Timing, bound: Bound): Result {
  const seconds = (first[1] - second[1]) / 1000;
  return judge(`${title}: ${show(first)} - ${show(second)} = ${seconds.toFixed(2)}s`, seconds, bound, 's');
}

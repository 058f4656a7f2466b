import type { VNode } from 'preact';
import { formatDuration } from './duration.ts';
import { useNow } from './time.tsx';

/** Such as `in 3h 5m`, or `2d ago` once the time has passed. */
export function Until({ time, units = 2 }: { time: string; units?: 1 | 2 }): VNode {
  const left = Date.parse(time) - useNow();
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {left > 0 ? `in ${formatDuration(left, units)}` : `${formatDuration(-left, 1)} ago`}
    </time>
  );
}

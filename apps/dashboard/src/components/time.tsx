import type { VNode } from 'preact';
import { useEvent } from '../api/live.ts';
import { formatDuration } from './duration.ts';

const clock = new EventTarget();
setInterval(() => clock.dispatchEvent(new Event('tick')), 1000);

interface Timed {
  readonly startedAt?: string | null | undefined;
  readonly finishedAt?: string | null | undefined;
}

/** Renders its component again every second. */
export function useNow(): number {
  return useEvent(clock, 'tick', Date.now);
}

function Since({ time, units }: { time: string; units?: 1 | 2 }): VNode {
  useNow();
  return <>{formatDuration(Date.now() - Date.parse(time), units)}</>;
}

/** A duration, which counts up every second until there is a `finishedAt`. */
export function Elapsed({ of: { startedAt, finishedAt } }: { of: Timed }): VNode | undefined {
  if (!startedAt) return undefined;
  return finishedAt ? (
    <>{formatDuration(Date.parse(finishedAt) - Date.parse(startedAt))}</>
  ) : (
    <Since time={startedAt} />
  );
}

export function Ago({ time }: { time: string | null | undefined }): VNode | undefined {
  if (!time) return undefined;
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      <Since time={time} units={1} /> ago
    </time>
  );
}

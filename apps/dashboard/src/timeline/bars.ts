// Where each step lies in time. Pure.
import type { Step, Workflow } from '../api/schemas.ts';

export interface Bar {
  readonly step: Step;
  /** In milliseconds from the start of the timeline. */
  readonly start: number;
  readonly end: number;
}

export interface TimeSpan {
  /** In milliseconds, and at least a second. */
  readonly length: number;
  /** In order of their start. */
  readonly bars: readonly Bar[];
}

/** The other nodes only contain these, or stand for steps that did not run. */
const workingTypes = new Set(['Pod', 'Container', 'Plugin', 'HTTP', 'Suspend']);
const { compare: byText } = new Intl.Collator('en', { numeric: true });

/** An unfinished step lasts until `now`, or until the end of its workflow. */
export function timeSpanOf({ status }: Pick<Workflow, 'status'>, now: number): TimeSpan {
  const timeOf = (time: string | null | undefined): number => Date.parse(time ?? '');
  const timed = Object.values(status.nodes).flatMap((step) => {
    const start = timeOf(step.startedAt);
    if (!start || !workingTypes.has(step.type) || step.phase === 'Skipped' || step.phase === 'Omitted')
      return [];
    // The browser's clock may be behind the controller's.
    return { step, start, end: Math.max(start, timeOf(step.finishedAt) || timeOf(status.finishedAt) || now) };
  });
  // After a retry, the steps that were kept are older than the workflow's start.
  const origin = timed.reduce(
    (first, { start }) => Math.min(first, start),
    timeOf(status.startedAt) || Infinity,
  );
  const depths = depthsOf(status.nodes);
  const depthOf = ({ step }: Bar): number => depths.get(step.id) ?? 0;
  // Times are in whole seconds, so steps that ran one after another may seem to start together.
  const bars = timed
    .map(({ step, start, end }) => ({ step, start: start - origin, end: end - origin }))
    .sort((a, b) => a.start - b.start || depthOf(a) - depthOf(b) || byText(a.step.name, b.step.name));
  return { length: bars.reduce((last, { end }) => Math.max(last, end), 1000), bars };
}

/** The length of the longest chain of nodes that leads to each node. */
function depthsOf(nodes: Workflow['status']['nodes']): Map<string, number> {
  const parentsLeft = new Map<string, number>();
  for (const id of Object.values(nodes).flatMap(({ children = [] }) => children))
    parentsLeft.set(id, (parentsLeft.get(id) ?? 0) + 1);
  const all = Object.values(nodes);
  const roots = all.filter(({ id }) => !parentsLeft.has(id));
  // No node leads to the exit handler, which runs after all of them.
  const depths = new Map(roots.map(({ id, name }) => [id, name.endsWith('.onExit') ? all.length : 0]));
  for (const [id, depth] of depths) {
    for (const child of nodes[id]?.children ?? []) {
      parentsLeft.set(child, (parentsLeft.get(child) ?? 0) - 1);
      if (parentsLeft.get(child) === 0) depths.set(child, depth + 1);
    }
  }
  return depths;
}

const seconds = [1, 2, 5, 10, 15, 30];
const intervals = [
  ...seconds,
  ...seconds.map((count) => count * 60),
  ...[1, 2, 3, 6, 12].map((count) => count * 3600),
];

/** At most four round times, from zero, in milliseconds. */
export function ticksFor(length: number): number[] {
  const least = length / 4000;
  const interval = 1000 * (intervals.find((each) => each >= least) ?? Math.ceil(least / 86_400) * 86_400);
  return Array.from({ length: Math.ceil(length / interval) }, (_, index) => index * interval);
}

import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Workflow } from '../api/schemas.ts';
import { StatusIcon, toneOf } from '../components/badge.tsx';
import { formatDuration } from '../components/duration.ts';
import { matches, Search } from '../components/search.tsx';
import { useNow } from '../components/time.tsx';
import { callersOf, labelOf, pathOf } from '../workflow/steps.ts';
import { ticksFor, timeSpanOf, type Bar } from './bars.ts';

/** Only the rows in view are drawn, and a few beyond, for the Tab key to reach. */
const [rowHeight, rowsInView, spareRows] = [28, 20, 10];

const orders = {
  'By start': () => 0,
  'Longest first': (a: Bar, b: Bar) => b.end - b.start - (a.end - a.start),
  'Failed first': (a: Bar, b: Bar) =>
    Number(toneOf(b.step.phase) === 'bad') - Number(toneOf(a.step.phase) === 'bad'),
};

interface TimelineProps {
  readonly workflow: Workflow;
  readonly selected: string | undefined;
  readonly onSelect: (id: string) => void;
}

export function Timeline({ workflow, selected, onSelect }: TimelineProps): VNode {
  const [filter, setFilter] = useState('');
  const [order, setOrder] = useState(0);
  const [top, setTop] = useState(0);
  const now = useNow();
  const { length, bars } = useMemo(
    () => timeSpanOf(workflow, now),
    [workflow, workflow.status.finishedAt ?? now],
  );
  const rows = useMemo(
    () =>
      bars
        .filter(({ step }) => matches(filter, pathOf(workflow, step), step.templateName))
        .sort(Object.values(orders)[order]),
    [bars, filter, order],
  );

  const viewport = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const index = filter === '' && order === 0 ? rows.findIndex(({ step }) => step.id === selected) : 0;
    viewport.current?.scrollTo({ top: Math.max(index - 2, 0) * rowHeight });
  }, [filter, order]);

  const first = Math.max(Math.min(Math.floor(top / rowHeight), rows.length - rowsInView) - spareRows, 0);
  const share = (time: number): string => `${(100 * time) / length}%`;
  return (
    <section class="card timeline" aria-label="Timeline">
      <div class="buttons">
        <Search label="Filter steps" value={filter} onChange={setFilter} />
        <select aria-label="Order" onChange={({ currentTarget }) => setOrder(currentTarget.selectedIndex)}>
          {Object.keys(orders).map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <span class="muted" role="status">
          {filter && `${rows.length.toLocaleString('en')} of `}
          {bars.length.toLocaleString('en')} {bars.length === 1 ? 'step' : 'steps'} in{' '}
          {formatDuration(length)}
        </span>
      </div>
      <div class="axis" aria-hidden="true">
        <span class="track">
          {ticksFor(length).map((tick) => (
            <span key={tick} style={{ left: share(tick) }}>
              {tick === 0 ? '0' : formatDuration(tick).replace(/ 0\w$/, '')}
            </span>
          ))}
        </span>
      </div>
      <div
        ref={viewport}
        class="rows"
        style={{ maxHeight: `${rowsInView * rowHeight}px` }}
        onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}
      >
        <div style={{ height: `${rows.length * rowHeight}px` }}>
          {rows.slice(first, first + rowsInView + 2 * spareRows).map(({ step, start, end }, index) => (
            <button
              key={step.id}
              class={toneOf(step.phase)}
              style={{ top: `${(first + index) * rowHeight}px`, height: `${rowHeight}px` }}
              title={step.name}
              aria-pressed={step.id === selected}
              onClick={() => onSelect(step.id)}
            >
              <span class="label">
                <StatusIcon tone={toneOf(step.phase)} label={step.phase} />
                <Callers labels={callersOf(workflow, step)} />
                <span>{labelOf(step)}</span>
              </span>
              <span class="track">
                <span class="bar" style={{ left: share(start), width: share(end - start) }} />
              </span>
              <small>{formatDuration(end - start)}</small>
            </button>
          ))}
        </div>
      </div>
    </section>
  );
}

function Callers({ labels }: { labels: readonly string[] }): VNode | undefined {
  return labels.length > 0 ? <span class="callers muted">{labels.join(' › ')} ›</span> : undefined;
}

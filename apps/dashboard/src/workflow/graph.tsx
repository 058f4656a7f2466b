import type { TargetedKeyboardEvent, VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Step } from '../api/schemas.ts';
import { StatusIcon, toneOf } from '../components/badge.tsx';
import { Elapsed } from '../components/time.tsx';
import { layOut, neighbourOf, stepSize, type Layout, type Point } from './layout.ts';
import { sortedByStart, labelOf, needsApproval } from './steps.ts';

const directions: Partial<Record<string, Point>> = {
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
};
const zooms = [0.25, 0.5, 0.75, 1];

interface GraphProps {
  readonly steps: Readonly<Record<string, Step>>;
  readonly selected: string | undefined;
  readonly onSelect: (id: string | undefined) => void;
}

/** The graph is one tab stop, and the arrow keys move between its steps. */
export function Graph({ steps, selected, onSelect }: GraphProps): VNode {
  const layout = useMemo(() => layOut(sortedByStart(Object.values(steps))), [steps]);
  const [zoom, setZoom] = useState(1);
  const [first] = layout.positions.keys();
  const current = selected !== undefined && layout.positions.has(selected) ? selected : first;

  const viewport = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const { current: view } = viewport;
    const button = view?.querySelector<HTMLElement>('[tabindex="0"]');
    if (!view || !button) return;
    if (view.contains(document.activeElement)) return button.focus();
    // Not scrollIntoView, which would move the page too.
    view.scrollTo(
      (button.offsetLeft + stepSize.width / 2) * zoom - view.clientWidth / 2,
      button.offsetTop * zoom - view.clientHeight / 2,
    );
  }, [current, zoom]);

  const onKeyDown = (event: TargetedKeyboardEvent<HTMLElement>): void => {
    const direction = directions[event.key];
    if (event.key === 'Escape') onSelect(undefined);
    if (direction === undefined || current === undefined || event.altKey) return;
    event.preventDefault();
    onSelect(neighbourOf(layout, current, direction) ?? current);
  };
  return (
    <section class="card graph" aria-label="Steps">
      <div class="viewport" ref={viewport} onKeyDown={onKeyDown}>
        <div class="canvas" style={{ width: `${layout.width}px`, height: `${layout.height}px`, zoom }}>
          <Lines layout={layout} />
          {[...layout.positions].map(([id, position]) => {
            const [step, isSelected, isCurrent] = [steps[id], id === selected, id === current];
            return step && <StepButton key={id} {...{ step, position, isSelected, isCurrent, onSelect }} />;
          })}
        </div>
      </div>
      <select aria-label="Zoom" value={zoom} onChange={(event) => setZoom(Number(event.currentTarget.value))}>
        {zooms.map((each) => (
          <option key={each} value={each}>
            {each * 100}%
          </option>
        ))}
      </select>
    </section>
  );
}

function Lines({ layout: { width, height, lines, frames } }: { layout: Layout }): VNode {
  const curve = ([from, to]: Layout['lines'][number]): string => {
    const bend = Math.max(from.y, to.y - 36);
    return `M${from.x} ${from.y}V${bend}C${from.x} ${bend + 22} ${to.x} ${to.y - 22} ${to.x} ${to.y}`;
  };
  return (
    <svg width={width} height={height} aria-hidden="true">
      <path d={lines.map(curve).join('')} />
      {frames.map((frame) => (
        <rect key={`${frame.x} ${frame.y}`} {...frame} rx="12" />
      ))}
    </svg>
  );
}

interface StepProps extends Pick<GraphProps, 'onSelect'> {
  readonly step: Step;
  readonly position: Point;
  readonly isSelected: boolean;
  readonly isCurrent: boolean;
}

function StepButton({ step, position: { x, y }, isSelected, isCurrent, onSelect }: StepProps): VNode {
  const tone = needsApproval(step) ? 'warn' : toneOf(step.phase);
  // An update changes only a few steps of many, so the others are not rendered again.
  return useMemo(
    () => (
      <button
        class={`step ${tone}`}
        style={{
          left: `${x}px`,
          top: `${y}px`,
          width: `${stepSize.width}px`,
          height: `${stepSize.height}px`,
        }}
        title={labelOf(step)}
        aria-label={`${labelOf(step)}: ${step.phase}`}
        aria-pressed={isSelected}
        tabIndex={isCurrent ? 0 : -1}
        onClick={() => onSelect(step.id)}
      >
        <StatusIcon tone={tone} />
        <span class="name">{labelOf(step)}</span>
        <small>{tone !== 'idle' && <Elapsed of={step} />}</small>
      </button>
    ),
    [step.phase, step.startedAt, step.finishedAt, x, y, isSelected, isCurrent],
  );
}

import type { TargetedKeyboardEvent, VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Step, Workflow } from '../api/schemas.ts';
import { StatusIcon, toneOf, type Tone } from '../components/badge.tsx';
import { Elapsed } from '../components/time.tsx';
import { layOut, neighbourOf, stepSize, type Layout, type Point } from './layout.ts';
import { attemptOf, sortedByStart, labelOf, nameOf, needsApproval } from './steps.ts';

const directions: Partial<Record<string, Point>> = {
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
};
const zooms = [0.25, 0.5, 0.75, 1];

interface GraphProps {
  readonly workflow: Workflow;
  readonly selected: string | undefined;
  readonly onSelect: (id: string | undefined) => void;
}

/** The graph is one tab stop, and the arrow keys move between its steps. */
export function Graph({ workflow, selected, onSelect }: GraphProps): VNode {
  const steps = workflow.status.nodes;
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
            if (step === undefined) return undefined;
            const tone = needsApproval(workflow, step) ? 'warn' : toneOf(step.phase);
            return <StepButton key={id} {...{ step, tone, position, isSelected, isCurrent, onSelect }} />;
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

/** To about two lines. The names of a loop's items differ at the end, so the middle goes. */
function shortened(name: string): string {
  return name.replace(/^(.{18}).{5,}(.{18})$/su, '$1…$2');
}

interface StepProps extends Pick<GraphProps, 'onSelect'> {
  readonly step: Step;
  readonly tone: Tone;
  readonly position: Point;
  readonly isSelected: boolean;
  readonly isCurrent: boolean;
}

function StepButton({ step, tone, position: { x, y }, isSelected, isCurrent, onSelect }: StepProps): VNode {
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
        <span class="name">{shortened(nameOf(step))}</span>
        <small>
          {attemptOf(step) && <span>attempt {attemptOf(step)}</span>}
          {tone !== 'idle' && <Elapsed of={step} />}
        </small>
      </button>
    ),
    [tone, step.phase, step.startedAt, step.finishedAt, x, y, isSelected, isCurrent],
  );
}

import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useLive } from '../api/live.ts';
import type { Step, Workflow } from '../api/schemas.ts';
import { Loaded } from '../components/notices.tsx';
import { streamLog, mostLogLines } from './requests.ts';
import { isUnfinished } from './steps.ts';
import { containersOf, runsProgram } from './templates.ts';

// oxlint-disable-next-line no-control-regex
const colourCodes = /\u001b\[[\d;]*m/g;

interface LogProps {
  readonly workflow: Workflow;
  readonly step: Step;
  /** Shown in place of the usual text when a finished step's pod has no log of this container. */
  readonly whenEmpty: (container: string | undefined) => VNode | undefined;
}

export function Log({ workflow, step, whenEmpty }: LogProps): VNode {
  // The node of a container in a containerSet is inside the node of its pod.
  const id = step.type === 'Container' ? (step.boundaryID ?? '') : step.id;
  const containers = containersOf(workflow, step);
  const [container, setContainer] = useState(containers[0]);
  const follow = isUnfinished(step);
  const live = useLive(`${step.startedAt} ${follow} ${container}`, (signal) =>
    streamLog(workflow.metadata, { id, container, follow }, signal),
  );
  const emptyMessage = !runsProgram(workflow, step)
    ? 'None. A resource step has a log only if it needs a pod.'
    : follow
      ? 'Nothing yet.'
      : 'None: it wrote nothing, never started, or its pod is gone.';
  const empty = (!follow && whenEmpty(container)) || <p class="muted">{emptyMessage}</p>;
  return (
    <section>
      <header class="log-heading">
        <h3>Log{live.value?.length === mostLogLines && `: the last ${mostLogLines} lines`}</h3>
        {containers.length > 1 && (
          <select
            aria-label="Container"
            value={container}
            onChange={(event) => setContainer(event.currentTarget.value)}
          >
            {containers.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        )}
      </header>
      <Loaded live={live}>{(lines) => (lines.length > 0 ? <Lines lines={lines} /> : empty)}</Loaded>
    </section>
  );
}

/** Scrolls along with new lines, unless the reader has scrolled up. */
function Lines({ lines }: { lines: readonly string[] }): VNode {
  const [view, isAtEnd] = [useRef<HTMLPreElement>(null), useRef(true)];
  useLayoutEffect(() => {
    if (isAtEnd.current) view.current?.scrollTo({ top: view.current.scrollHeight });
  }, [lines]);
  return (
    <pre
      ref={view}
      class="log"
      role="log"
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
        (isAtEnd.current = scrollHeight - scrollTop - clientHeight < 20)
      }
    >
      {lines.join('\n').replace(colourCodes, '')}
    </pre>
  );
}

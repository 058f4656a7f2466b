import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { useLive } from '../api/live.ts';
import type { Step, Workflow } from '../api/schemas.ts';
import { Loaded } from '../components/notices.tsx';
import { streamLog, mostLogLines } from './requests.ts';
import { isUnfinished, runsProgram } from './steps.ts';

// oxlint-disable-next-line no-control-regex
const colourCodes = /\u001b\[[\d;]*m/g;

export function Log({ workflow, step }: { workflow: Workflow; step: Step }): VNode {
  const follow = isUnfinished(step);
  const live = useLive(`${step.startedAt} ${follow}`, (signal) =>
    streamLog(workflow.metadata, { id: step.id, follow }, signal),
  );
  const emptyMessage = !runsProgram(workflow, step)
    ? 'None. A resource step has a log only if it needs a pod.'
    : follow
      ? 'Nothing yet.'
      : 'None: it wrote nothing, or its pod is gone.';
  return (
    <section>
      <h3>Log{live.value?.length === mostLogLines && `: the last ${mostLogLines} lines`}</h3>
      <Loaded live={live}>
        {(lines) => (lines.length > 0 ? <Lines lines={lines} /> : <p class="muted">{emptyMessage}</p>)}
      </Loaded>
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

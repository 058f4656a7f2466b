import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { useLive } from '../api/live.ts';
import type { Step, Wait, Workflow } from '../api/schemas.ts';
import { ErrorNotice } from '../components/notices.tsx';
import { useAnswers } from './answers.tsx';
import { FailureCard, WaitCard } from './cards.tsx';
import { failuresOf } from './causes.ts';
import { watchWaits } from './requests.ts';
import { isSuspended, waitingSteps } from './steps.ts';

const mostCards = 4;
const exitTitle = 'Its exit handler failed too';

interface ReasonsProps {
  readonly workflow: Workflow;
  readonly selected: Step | undefined;
  readonly onSelect: (id: string) => void;
}

/** Why it is waiting, or why it failed. Of many steps it shows the first few, and the selected one. */
export function Reasons({ workflow, selected, onSelect }: ReasonsProps): VNode {
  const { phase, message } = workflow.status;
  const hasFailed = phase === 'Failed' || phase === 'Error';
  const failures = hasFailed ? failuresOf(workflow) : undefined;
  const all = failures?.causes ?? waitingSteps(workflow);
  const shown = all.slice(0, mostCards);
  if (selected && all.includes(selected) && !shown.includes(selected)) shown.splice(-1, 1, selected);

  const ids = shown.filter((step) => step.type === 'Pod' && step.phase === 'Running').map(({ id }) => id);
  const live = useLive(ids.join(), (signal) => watchWaits(workflow.metadata, ids, signal));
  // A card keeps its clauses while the stream is opened again for another set of steps.
  const known = useRef<readonly Wait[]>([]);
  known.current = live.failure?.isRefusal
    ? []
    : ids.flatMap((id) => [...(live.value ?? []), ...known.current].find(({ node }) => node === id) ?? []);
  const { notices, onFailure } = useAnswers(workflow, shown);

  const title = hasFailed ? 'Why it failed' : 'Why it is waiting';
  // A deadline, a stop or a limit ends a workflow for a reason that no step need mention.
  const ownReason =
    hasFailed &&
    message &&
    !message.startsWith("child '") &&
    !shown.some((step) => step.message?.includes(message));
  return (
    <>
      {notices}
      {(shown.length > 0 || ownReason) && (
        <section class="reasons" aria-label={title}>
          <h2>
            {title}
            <Count shown={shown.length} all={all.length} />
          </h2>
          <ErrorNotice failure={live.failure} />
          {ownReason && <p class="notice bad">{message}</p>}
          <div class="cards">
            {shown.map((step, index) =>
              hasFailed ? (
                <FailureCard key={step.id} {...{ workflow, step, onSelect }} />
              ) : (
                <WaitCard
                  key={`${step.id} ${isSuspended(step) && step.startedAt}`}
                  {...{ workflow, step, onSelect, onFailure }}
                  position={`${notices.length} ${index}`}
                  wait={known.current.find(({ node }) => node === step.id)}
                />
              ),
            )}
          </div>
        </section>
      )}
      {failures && failures.afterwards.length > 0 && (
        <section class="reasons" aria-label={exitTitle}>
          <h2>
            {exitTitle}
            <Count shown={mostCards} all={failures.afterwards.length} />
          </h2>
          <div class="cards">
            {failures.afterwards.slice(0, mostCards).map((step) => (
              <FailureCard key={step.id} {...{ workflow, step, onSelect }} />
            ))}
          </div>
        </section>
      )}
    </>
  );
}

function Count({ shown, all }: { shown: number; all: number }): VNode | null {
  return all > shown ? (
    <small>
      {shown} of {all.toLocaleString('en')} steps. Select another in the graph.
    </small>
  ) : null;
}

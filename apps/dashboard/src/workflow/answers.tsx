// An answered step's card goes away, so what became of the step is said separately.
import type { RenderableProps, VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { RequestError } from '../api/http.ts';
import type { Step, Workflow } from '../api/schemas.ts';
import { Notice } from '../components/notices.tsx';
import type { ApprovalProps } from './approval.tsx';
import { answererOf, answerOf, isSuspended, pathOf } from './steps.ts';

const mostAnswers = 3;

interface Answers extends Pick<ApprovalProps, 'onFailure'> {
  readonly notices: readonly VNode[];
}

/** Reports the user's answers that failed, and who answered the steps that the user saw waiting. */
export function useAnswers(workflow: Workflow, shown: readonly Step[]): Answers {
  const [failures, setFailures] = useState<ReadonlyMap<string, RequestError | undefined>>(new Map());
  const { current: seen } = useRef(new Set<string>());
  for (const { id } of shown.filter(isSuspended)) seen.add(id);

  const steps = [...seen].flatMap((id) => workflow.status.nodes[id] ?? []);
  const answered = steps.filter(answererOf).slice(-mostAnswers);
  const notices = steps.flatMap((step) => {
    const failure = failures.get(step.id);
    if (!failure && !answered.includes(step)) return [];
    return (
      <FocusFallback key={`${step.id} ${Boolean(failure)}`}>
        {failure ? (
          <Failure label={pathOf(workflow, step)} failure={failure} />
        ) : (
          <Answer {...{ workflow, step }} />
        )}
      </FocusFallback>
    );
  });
  return { notices, onFailure: ({ id }, failure) => setFailures((old) => new Map(old).set(id, failure)) };
}

/** Takes the focus that the pressed button lost. On the next step's button, one more Enter would approve that too. */
function FocusFallback({ children }: RenderableProps<object>): VNode {
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (document.activeElement === document.body) box.current?.focus({ preventScroll: true });
  }, []);
  return (
    <div ref={box} tabIndex={-1}>
      {children}
    </div>
  );
}

function Answer({ workflow, step }: { workflow: Workflow; step: Step }): VNode {
  const answer = answerOf(workflow, step);
  return (
    <Notice tone={answer === 'Rejected' ? 'warn' : 'good'}>
      <strong>{pathOf(workflow, step)}</strong> was {answer.toLowerCase()} by {answererOf(step)}.
    </Notice>
  );
}

function Failure({ label, failure }: { label: string; failure: RequestError }): VNode {
  return (
    <Notice tone="bad">
      <strong>
        Your answer to {label} {failure.isRefusal ? 'was not taken' : 'may not have arrived'}:
      </strong>{' '}
      {failure.message}
    </Notice>
  );
}

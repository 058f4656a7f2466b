import type { TargetedMouseEvent, VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { RequestError } from '../api/http.ts';
import { useAction } from '../api/live.ts';
import type { Step, Workflow } from '../api/schemas.ts';
import { onSubmit, ParameterField, type FieldReader } from '../components/forms.tsx';
import { enteredValueOf, fieldOf } from '../components/parameters.ts';
import { sendAction } from './requests.ts';
import { needsApproval, suppliedOutputsOf } from './steps.ts';
import { durationOf } from './templates.ts';

export interface ApprovalProps {
  readonly workflow: Workflow;
  readonly step: Step;
  /** Changes whenever the buttons may have moved on the page. */
  readonly position: string;
  /** The form may be gone by the time that its answer fails. */
  readonly onFailure: (step: Step, failure: RequestError | undefined) => void;
}

/** Longer than a double click, so that a click meant for one step cannot land on the step that takes its place. */
const settleMilliseconds = 700;

/** The form of a waiting suspend step. */
export function Approval({ workflow, step, position, onFailure }: ApprovalProps): VNode {
  const { isDisabled: isUnavailable, run } = useAction();
  const [settledAt, setSettledAt] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setSettledAt(position), settleMilliseconds);
    return () => clearTimeout(timer);
  }, [position]);
  const [isAnswered, setAnswered] = useState(false);
  const isDisabled = isUnavailable || isAnswered || settledAt !== position;

  const outputs = suppliedOutputsOf(workflow, step);
  const answer = (change: object): void =>
    run(async () => {
      onFailure(step, undefined);
      await sendAction(workflow, 'set', { nodeId: step.id, ...change }).then(
        () => setAnswered(true),
        (thrown: unknown) => onFailure(step, RequestError.from(thrown)),
      );
    });
  const approve = (field: FieldReader): void => {
    const values = Object.fromEntries(
      outputs.map((output) => [output.name, enteredValueOf(output, field(fieldOf(output)))]),
    );
    answer({ phase: 'Succeeded', outputParameters: JSON.stringify(values) });
  };
  const [isGate, duration] = [needsApproval(workflow, step), durationOf(workflow, step)];
  return (
    <form class="fields" onSubmit={onSubmit(approve)} onClickCapture={ignoreRepeatedClick}>
      {step.message && <p>{step.message}</p>}
      <p>{explanationOf(isGate, duration)}</p>
      {outputs.map((output) => (
        <ParameterField key={output.name} parameter={output} />
      ))}
      <div class="buttons">
        <button class={isGate ? 'primary' : undefined} disabled={isDisabled}>
          {isGate ? 'Approve' : 'Skip the pause'}
        </button>
        {isGate && (
          <button type="button" disabled={isDisabled} onClick={() => answer({ phase: 'Failed' })}>
            Reject
          </button>
        )}
      </div>
    </form>
  );
}

function ignoreRepeatedClick(event: TargetedMouseEvent<HTMLFormElement>): void {
  if (event.detail <= 1 || !(event.target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  event.stopPropagation();
}

function explanationOf(isGate: boolean, duration: string | undefined): string {
  if (duration === undefined) return 'It waits until someone approves or rejects it.';
  const time = duration.includes('{{') ? 'a set time' : duration.replace(/^[\d.]+$/, '$&s');
  return isGate
    ? `It waits for an answer, and goes on without one after ${time}.`
    : `It pauses for ${time}, and then goes on by itself.`;
}

import type { VNode } from 'preact';
import { useAction } from '../api/live.ts';
import type { Step, Workflow } from '../api/shapes.ts';
import { fieldOf, onSubmit, ParameterField, type FieldReader } from '../parts/forms.tsx';
import { Notice } from '../parts/notices.tsx';
import { act } from './source.ts';
import { questionsOf } from './steps.ts';

export function Approval({ workflow, step }: { workflow: Workflow; step: Step }): VNode {
  const { isBusy, failure, run } = useAction();
  const questions = questionsOf(workflow, step);
  const end = (change: object): void =>
    run(() => act(workflow.metadata, 'set', { nodeFieldSelector: `id=${step.id}`, ...change }));
  const approve = (field: FieldReader): void => {
    const answers = Object.fromEntries(
      questions.map((question) => [question.name, field(fieldOf(question))]),
    );
    end({ phase: 'Succeeded', outputParameters: JSON.stringify(answers) });
  };
  return (
    <form class="fields" onSubmit={onSubmit(approve)}>
      <p>
        {step.message ?? 'It is suspended until someone approves it, or its duration is up if it has one.'}
      </p>
      {questions.map((question) => (
        <ParameterField key={question.name} parameter={question} />
      ))}
      {failure && <Notice tone="bad">{failure.message}</Notice>}
      <div class="buttons">
        <button class="primary" disabled={isBusy}>
          Approve
        </button>
        <button type="button" disabled={isBusy} onClick={() => end({ phase: 'Failed' })}>
          Reject
        </button>
      </div>
    </form>
  );
}

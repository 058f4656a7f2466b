import type { VNode } from 'preact';
import { useAction } from '../api/live.ts';
import type { Step, Workflow } from '../api/schemas.ts';
import { fieldOf, onSubmit, ParameterField, type FieldReader } from '../components/forms.tsx';
import { Notice } from '../components/notices.tsx';
import { sendAction } from './requests.ts';
import { suppliedOutputsOf } from './steps.ts';

export function Approval({ workflow, step }: { workflow: Workflow; step: Step }): VNode {
  const { isDisabled, failure, run } = useAction();
  const outputs = suppliedOutputsOf(workflow, step);
  const end = (change: object): void =>
    run(() => sendAction(workflow.metadata, 'set', { nodeFieldSelector: `id=${step.id}`, ...change }));
  const approve = (field: FieldReader): void => {
    const values = Object.fromEntries(outputs.map((output) => [output.name, field(fieldOf(output))]));
    end({ phase: 'Succeeded', outputParameters: JSON.stringify(values) });
  };
  return (
    <form class="fields" onSubmit={onSubmit(approve)}>
      <p>
        {step.message ?? 'It is suspended until someone approves it, or its duration is up if it has one.'}
      </p>
      {outputs.map((output) => (
        <ParameterField key={output.name} parameter={output} />
      ))}
      {failure && <Notice tone="bad">{failure.message}</Notice>}
      <div class="buttons">
        <button class="primary" disabled={isDisabled}>
          Approve
        </button>
        <button type="button" disabled={isDisabled} onClick={() => end({ phase: 'Failed' })}>
          Reject
        </button>
      </div>
    </form>
  );
}

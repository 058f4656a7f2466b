import type { VNode } from 'preact';
import type { Step, Values, Workflow } from '../api/shapes.ts';
import { Badge } from '../parts/badge.tsx';
import { Facts, type Fact } from '../parts/facts.tsx';
import { Elapsed } from '../parts/time.tsx';
import { Log } from './log.tsx';
import { labelOf } from './steps.ts';

function timingsOf(timed: Step | Workflow['status']): Fact[] {
  const local = (time: string | null | undefined): string | undefined =>
    time ? new Date(time).toLocaleString() : undefined;
  return [
    ['Started', local(timed.startedAt)],
    ['Finished', local(timed.finishedAt)],
    ['Duration', timed.startedAt && <Elapsed of={timed} />],
  ];
}

function factsOf(values: Values): Fact[] {
  return [
    ...(values?.parameters ?? []).map(({ name, value }): Fact => [name, value]),
    ['(result)', values?.result],
    ['(exit code)', values?.exitCode],
  ];
}

export function WorkflowDetails({ workflow: { spec, status } }: { workflow: Workflow }): VNode {
  return (
    <>
      <h2>Workflow</h2>
      {status.message && <p class="message">{status.message}</p>}
      <Facts facts={[...timingsOf(status), ['Steps done', status.progress]]} />
      <Facts
        title="Parameters"
        facts={factsOf((status.storedWorkflowTemplateSpec ?? spec).arguments)}
        isCode
      />
      <Facts title="Outputs" facts={factsOf(status.outputs)} isCode />
      <p class="muted">Select a step for its inputs, outputs and log.</p>
    </>
  );
}

export function StepDetails({
  workflow,
  step,
  onClose,
}: {
  workflow: Workflow;
  step: Step;
  onClose: () => void;
}): VNode {
  const { templateRef: reference } = step;
  const template = reference ? `${reference.name}/${reference.template}` : step.templateName;
  return (
    <>
      <header>
        <h2>{labelOf(step)}</h2>
        <Badge state={step.phase} />
        <button class="quiet" onClick={onClose}>
          Close
        </button>
      </header>
      {step.message && <p class="message">{step.message}</p>}
      <Facts facts={[['Template', template], ['Node', step.hostNodeName], ...timingsOf(step)]} />
      <Facts title="Inputs" facts={factsOf(step.inputs)} isCode />
      <Facts title="Outputs" facts={factsOf(step.outputs)} isCode />
      {(step.type === 'Pod' || step.type === 'Plugin') && <Log workflow={workflow} step={step} />}
    </>
  );
}

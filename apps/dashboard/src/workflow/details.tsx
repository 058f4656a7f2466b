import type { VNode } from 'preact';
import type { Step, Values, Workflow } from '../api/schemas.ts';
import { LiveOrArchivedLog } from '../artifacts/archived-log.tsx';
import { StepArtifacts } from '../artifacts/list.tsx';
import { Badge } from '../components/badge.tsx';
import { Properties, type Property } from '../components/properties.tsx';
import { Elapsed } from '../components/time.tsx';
import { answererOf, answerOf, clusterOf, ownInputPrefix, pathOf, readableMessage } from './steps.ts';

function timingsOf(timed: Step | Workflow['status']): Property[] {
  const local = (time: string | null | undefined): string | undefined =>
    time ? new Date(time).toLocaleString() : undefined;
  return [
    ['Started', local(timed.startedAt)],
    ['Finished', local(timed.finishedAt)],
    ['Duration', timed.startedAt && <Elapsed of={timed} />],
  ];
}

function propertiesOf(values: Values): Property[] {
  return [
    ...(values?.parameters ?? []).map(({ name, value }): Property => [name, value]),
    ['(result)', values?.result],
    ['(exit code)', values?.exitCode],
  ];
}

export function WorkflowDetails({ workflow }: { workflow: Workflow }): VNode {
  const { spec, status } = workflow;
  return (
    <>
      <h2>Workflow</h2>
      {status.message && <p class="message">{readableMessage(workflow, status.message)}</p>}
      <Properties properties={[...timingsOf(status), ['Steps done', status.progress]]} />
      <Properties
        title="Parameters"
        properties={propertiesOf((status.storedWorkflowTemplateSpec ?? spec).arguments)}
        isCode
      />
      <Properties title="Outputs" properties={propertiesOf(status.outputs)} isCode />
      <p class="muted">Select a step for its inputs, outputs and log.</p>
    </>
  );
}

interface StepDetailsProps {
  readonly workflow: Workflow;
  readonly step: Step;
  readonly onClose: () => void;
}

export function StepDetails({ workflow, step, onClose }: StepDetailsProps): VNode {
  const { templateRef: reference } = step;
  const template = reference ? `${reference.name}/${reference.template}` : step.templateName;
  return (
    <>
      <header>
        <h2>{pathOf(workflow, step)}</h2>
        <Badge state={step.phase} />
        <button class="quiet" onClick={onClose}>
          Close
        </button>
      </header>
      {step.message && <p class="message">{readableMessage(workflow, step.message)}</p>}
      <Properties
        properties={[
          [`${answerOf(workflow, step)} by`, answererOf(step)],
          ['Template', template],
          ['Cluster', clusterOf(step)],
          ['Node', step.hostNodeName],
          ...timingsOf(step),
        ]}
      />
      <Properties
        title="Inputs"
        properties={propertiesOf(step.inputs).filter(([name]) => !name.startsWith(ownInputPrefix))}
        isCode
      />
      <Properties title="Outputs" properties={propertiesOf(step.outputs)} isCode />
      <StepArtifacts workflow={workflow} step={step} />
      {['Pod', 'Plugin', 'Container'].includes(step.type) && (
        <LiveOrArchivedLog workflow={workflow} step={step} />
      )}
    </>
  );
}

// What a workflow's steps mean to the page.
import type { Parameter, Step, Template, Workflow } from '../api/shapes.ts';

export function stateOf({ spec, status }: Workflow): string {
  return spec.suspend && !status.finishedAt ? 'Suspended' : status.phase;
}

export function labelOf(step: Step): string {
  return step.displayName ?? step.name;
}

export function isOpen({ phase }: Step): boolean {
  return phase === 'Running' || phase === 'Pending';
}

/** Oldest first, with numbers in names in their own order. */
export function inOrder(steps: readonly Step[]): Step[] {
  return steps.toSorted((a, b) => byText(a.startedAt ?? '', b.startedAt ?? '') || byText(a.name, b.name));
}
const { compare: byText } = new Intl.Collator('en', { numeric: true });

function templateOf({ spec, status }: Workflow, step: Step): Template | undefined {
  const { templateRef: reference, templateName } = step;
  if (reference)
    return Object.entries(status.storedTemplates).find(([key]) =>
      key.endsWith(`/${reference.name}/${reference.template}`),
    )?.[1];
  const { templates } = status.storedWorkflowTemplateSpec ?? spec;
  return [...templates, ...Object.values(status.storedTemplates)].find(({ name }) => name === templateName);
}

export function runsProgram(workflow: Workflow, step: Step): boolean {
  const { container, script } = templateOf(workflow, step) ?? {};
  return Boolean(container ?? script);
}

/** The steps that hold the workflow up other than by running a program, those that need a person first. */
export function waitingSteps(workflow: Workflow): Step[] {
  if (workflow.status.finishedAt) return [];
  const open = inOrder(Object.values(workflow.status.nodes).filter(isOpen));
  const isHeld = (step: Step): boolean =>
    step.type === 'Pod' && step.phase === 'Running'
      ? !runsProgram(workflow, step)
      : Boolean(step.message ?? step.synchronizationStatus?.waiting);
  return [...open.filter(needsApproval), ...open.filter((step) => !needsApproval(step) && isHeld(step))];
}

export function needsApproval({ type, phase }: Step): boolean {
  return type === 'Suspend' && phase === 'Running';
}

/** The outputs that a suspend step asks for. As in Argo, an input of the same name gives choices and a description. */
export function questionsOf(workflow: Workflow, step: Step): Parameter[] {
  const inputs = templateOf(workflow, step)?.inputs?.parameters ?? [];
  return (step.outputs?.parameters ?? [])
    .filter(({ value, valueFrom }) => value === undefined && valueFrom?.supplied)
    .map(({ name, valueFrom }) => ({
      ...inputs.find((input) => input.name === name),
      name,
      value: valueFrom?.default ?? step.inputs?.parameters.find((input) => input.name === name)?.value,
      valueFrom: undefined,
    }));
}

/** The steps that failed for a reason of their own, newest first. */
export function failedSteps({ status }: Workflow): Step[] {
  const hasFailed = ({ phase }: Step): boolean => phase === 'Failed' || phase === 'Error';
  const isGroup = ({ type }: Step): boolean =>
    ['Steps', 'StepGroup', 'DAG', 'TaskGroup', 'Retry'].includes(type);
  return inOrder(Object.values(status.nodes).filter((step) => hasFailed(step) && !isGroup(step))).reverse();
}

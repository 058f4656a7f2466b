// What the views need to know about a workflow's steps.
import type { Parameter, Step, Template, Workflow } from '../api/schemas.ts';

export function stateOf({ spec, status }: Workflow): string {
  return spec.suspend && !status.finishedAt ? 'Suspended' : status.phase;
}

/** The input in which a node keeps its cluster, if that is not the workflow's own. */
export const clusterInput = 'belay/cluster';

export function clusterOf({ inputs }: Step): string | undefined {
  return inputs?.parameters.find(({ name }) => name === clusterInput)?.value;
}

export function labelOf(step: Step): string {
  const [name, cluster] = [step.displayName ?? step.name, clusterOf(step)];
  return cluster === undefined ? name : `${name} in ${cluster}`;
}

export function isUnfinished({ phase }: Step): boolean {
  return phase === 'Running' || phase === 'Pending';
}

/** Oldest first, then by name, with numbers compared as numbers. */
export function sortedByStart(steps: readonly Step[]): Step[] {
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

/** The unfinished steps that are waiting for something, and not running a container. Approvals come first. */
export function waitingSteps(workflow: Workflow): Step[] {
  if (workflow.status.finishedAt) return [];
  const open = sortedByStart(Object.values(workflow.status.nodes).filter(isUnfinished));
  const isWaiting = (step: Step): boolean =>
    step.type === 'Pod' && step.phase === 'Running'
      ? !runsProgram(workflow, step)
      : Boolean(step.message ?? step.synchronizationStatus?.waiting);
  return [...open.filter(needsApproval), ...open.filter((step) => !needsApproval(step) && isWaiting(step))];
}

export function needsApproval({ type, phase }: Step): boolean {
  return type === 'Suspend' && phase === 'Running';
}

/** The outputs that a suspend step asks for. As in Argo, an input of the same name gives choices and a description. */
export function suppliedOutputsOf(workflow: Workflow, step: Step): Parameter[] {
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

/** The failed steps, newest first, without the groups that only contain them. */
export function failedSteps({ status }: Workflow): Step[] {
  const hasFailed = ({ phase }: Step): boolean => phase === 'Failed' || phase === 'Error';
  const isGroup = ({ type }: Step): boolean =>
    ['Steps', 'StepGroup', 'DAG', 'TaskGroup', 'Retry'].includes(type);
  return sortedByStart(
    Object.values(status.nodes).filter((step) => hasFailed(step) && !isGroup(step)),
  ).reverse();
}

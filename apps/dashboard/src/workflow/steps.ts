// What the views need to know about a workflow's steps.
import type { Parameter, Step, Workflow } from '../api/schemas.ts';
import { durationOf, runsProgram, templateOf } from './templates.ts';

/** The controller sets it while a suspend step waits for a person. */
export const awaitingApprovalLabel = 'belay/awaiting-approval';

/** The phase, or for an unfinished workflow what is holding or ending it. */
export function stateOf({ metadata, spec, status }: Workflow): string {
  if (status.finishedAt) return status.phase;
  if (spec.shutdown) return spec.shutdown === 'Stop' ? 'Stopping' : 'Terminating';
  if (spec.suspend) return 'Suspended';
  return metadata.labels?.[awaitingApprovalLabel] ? 'Awaiting approval' : status.phase;
}

/** Belay keeps facts of its own among a node's inputs, under this prefix. */
export const ownInputPrefix = 'belay/';

function inputOf({ inputs }: Step, wanted: string): string | undefined {
  return inputs?.parameters.find(({ name }) => name === wanted)?.value;
}

/** Undefined for the workflow's own cluster. */
export const clusterOf = (step: Step): string | undefined => inputOf(step, `${ownInputPrefix}cluster`);

/** Who approved or rejected a suspend step. */
export const answererOf = (step: Step): string | undefined => inputOf(step, `${ownInputPrefix}answered-by`);

/** Counted from 1. Undefined for a step without retries. */
export function attemptOf({ name, nodeFlag }: Step): number | undefined {
  return nodeFlag?.retried ? Number(/\((\d+)\)$/.exec(name)?.[1] ?? 0) + 1 : undefined;
}

/** Without the number of its attempt. */
export function nameOf(step: Step): string {
  const [given, cluster] = [step.displayName ?? step.name, clusterOf(step)];
  const name = step.nodeFlag?.retried ? given.replace(/\(\d+\)$/, '') : given;
  return cluster === undefined ? name : `${name} in ${cluster}`;
}

export function labelOf(step: Step): string {
  const attempt = attemptOf(step);
  return attempt === undefined ? nameOf(step) : `${nameOf(step)}, attempt ${attempt}`;
}

/** Such as `production › approve`. A template that is called twice makes two steps with one label. */
export function pathOf(workflow: Workflow, step: Step): string {
  return [...callersOf(workflow, step), labelOf(step)].join(' › ');
}

/** The labels of the steps that this one is inside, outermost first, without the workflow's own. */
export function callersOf({ metadata, status }: Workflow, step: Step): string[] {
  const steps = new Set([step]);
  for (const { boundaryID = '' } of steps) {
    const outer = status.nodes[boundaryID];
    if (outer && (outer.boundaryID || nameOf(outer) !== metadata.name)) steps.add(outer);
  }
  return [...steps].slice(1).toReversed().map(labelOf);
}

/** The engine's message names a failed child by its id, which the page shows nowhere. */
export function readableMessage(workflow: Workflow, message: string): string {
  return message.replace(/^child '([^']+)' failed/, (whole, id: string) => {
    const child = workflow.status.nodes[id];
    return child ? `The step ${pathOf(workflow, child)} failed` : whole;
  });
}

/** What the person who answered a suspend step did. Skipping a pause approves nothing. */
export function answerOf(workflow: Workflow, step: Step): 'Approved' | 'Rejected' | 'Skipped' {
  if (step.phase !== 'Succeeded') return 'Rejected';
  const asks = templateOf(workflow, step)?.outputs?.parameters.some(({ valueFrom }) => valueFrom?.supplied);
  return asks || durationOf(workflow, step) === undefined ? 'Approved' : 'Skipped';
}

export function isUnfinished({ phase }: Step): boolean {
  return phase === 'Running' || phase === 'Pending';
}

/** Oldest first, then by name, with numbers compared as numbers. */
export function sortedByStart(steps: readonly Step[]): Step[] {
  return steps.toSorted((a, b) => byText(a.startedAt ?? '', b.startedAt ?? '') || byText(a.name, b.name));
}
const { compare: byText } = new Intl.Collator('en', { numeric: true });

/** The unfinished steps that are waiting for something, and not running a container. Approvals come first. */
export function waitingSteps(workflow: Workflow): Step[] {
  if (workflow.status.finishedAt) return [];
  const open = sortedByStart(Object.values(workflow.status.nodes).filter(isUnfinished));
  const isWaiting = (step: Step): boolean =>
    step.type === 'Pod' && step.phase === 'Running'
      ? !runsProgram(workflow, step)
      : isSuspended(step) || Boolean(step.message ?? step.synchronizationStatus?.waiting);
  const isGate = (step: Step): boolean => needsApproval(workflow, step);
  return [...open.filter(isGate), ...open.filter((step) => !isGate(step) && isWaiting(step))];
}

export function isSuspended({ type, phase }: Step): boolean {
  return type === 'Suspend' && phase === 'Running';
}

/** A suspend step with a duration is only a pause, unless it asks for outputs. */
export function needsApproval(workflow: Workflow, step: Step): boolean {
  return (
    isSuspended(step) &&
    (durationOf(workflow, step) === undefined || suppliedOutputsOf(workflow, step).length > 0)
  );
}

/** The outputs that a suspend step asks for. As in Argo, an input of the same name gives choices and a description. */
export function suppliedOutputsOf(workflow: Workflow, step: Step): Parameter[] {
  const inputs = templateOf(workflow, step)?.inputs?.parameters ?? [];
  return (step.outputs?.parameters ?? [])
    .filter(({ value, valueFrom }) => value === undefined && valueFrom?.supplied)
    .map(({ name, valueFrom }) => ({
      ...inputs.find((input) => input.name === name),
      name,
      value: valueFrom?.default ?? inputOf(step, name),
      valueFrom: undefined,
    }));
}

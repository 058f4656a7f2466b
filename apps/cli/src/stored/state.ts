// What a stored Workflow says of itself, for people.
import {
  BelayError,
  describeProblem,
  didYouMean,
  formatDuration,
  listAt,
  metadataOf,
  objectAt,
  stringifyJson,
  textAt,
  valueAt,
  type JsonObject,
} from '@belay/core';
import { readStoredStatus, type WorkflowStatus } from '@belay/workflow';

export const workflowPhases = ['Pending', 'Running', 'Succeeded', 'Failed', 'Error'] as const;

const day = 86_400_000;

export function nameOf(workflow: JsonObject): string {
  const { name, generateName = '' } = metadataOf(workflow);
  return name || generateName;
}

export function phaseOf(workflow: JsonObject): string {
  return textAt(workflow, 'status', 'phase') || 'Pending';
}

export function hasEnded(workflow: JsonObject): boolean {
  return !['Pending', 'Running'].includes(phaseOf(workflow));
}

/** Its nodes must have been decompressed. */
export function isSuspended(workflow: JsonObject): boolean {
  const nodes = Object.values(objectAt(workflow, 'status', 'nodes') ?? {});
  return (
    !hasEnded(workflow) &&
    (valueAt(workflow, 'spec', 'suspend') === true ||
      nodes.some((node) => textAt(node, 'type') === 'Suspend' && textAt(node, 'phase') === 'Running'))
  );
}

/** Such as `Running (Suspended)`. */
export function describePhase(workflow: JsonObject): string {
  const phase = phaseOf(workflow);
  const shutdown = textAt(workflow, 'spec', 'shutdown');
  if (shutdown && !hasEnded(workflow)) return `${phase} (Stopping)`;
  if (shutdown && phase === 'Failed') return `${phase} (${shutdown === 'Stop' ? 'Stopped' : 'Terminated'})`;
  return isSuspended(workflow) ? `${phase} (Suspended)` : phase;
}

/** Undefined if it has not started. */
export function durationOf(workflow: JsonObject, now: number): number | undefined {
  const [start, end] = ['startedAt', 'finishedAt'].map((key) => textAt(workflow, 'status', key));
  return start ? (end ? Date.parse(end) : now) - Date.parse(start) : undefined;
}

/** Stored times are whole seconds. */
export function formatSeconds(milliseconds: number): string {
  if (milliseconds >= 2 * day) return `${Math.floor(milliseconds / day)}d`;
  return milliseconds >= 1000 ? formatDuration(milliseconds - (milliseconds % 1000)) : '0s';
}

/** The names and values of a list of parameters. One that comes from elsewhere has no value. */
export function parametersIn(holder: JsonObject | undefined): [string, string][] {
  return listAt(holder, 'parameters').map((parameter) => {
    const value = valueAt(parameter, 'value') ?? '';
    return [textAt(parameter, 'name') ?? '', typeof value === 'string' ? value : stringifyJson(value)];
  });
}

export async function statusIn(workflow: JsonObject): Promise<WorkflowStatus> {
  const { status, problems } = await readStoredStatus(workflow);
  if (status !== undefined) return status;
  const faults = problems.slice(0, 3).map((problem) => describeProblem(problem, ['status']));
  throw new BelayError('UnexpectedReply', `its status cannot be read: ${faults.join('; ')}`, {
    object: `workflow ${nameOf(workflow)}`,
    remedy: 'See it with belay get -o yaml.',
  });
}

/** A phase in any case of letters. A wrong one must not pass for a filter that matches nothing. */
export function readPhase(text: string, phases: readonly string[]): string {
  const phase = phases.find((known) => known.toLowerCase() === text.toLowerCase());
  if (phase !== undefined) return phase;
  throw new BelayError('Usage', `'${text}' is not a phase`, {
    remedy: didYouMean(text, phases) ?? `Choose among ${phases.join(', ')}.`,
  });
}

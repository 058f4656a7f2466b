import { textAt } from '@belay/core';
import { describeObject, type Finding } from '../finding.ts';
import type { Survey } from '../survey/survey.ts';

/** What Argo has begun, and what it has finished in a form that Belay cannot show. */
export function checkWorkflowStates({ running, unreadable }: Survey['workflows']): Finding[] {
  const findings = running.map((workflow): Finding => ({
    severity: 'error',
    topic: 'workflow',
    object: describeObject(workflow),
    message: `it is ${textAt(workflow, 'status', 'phase') || 'Pending'} under Argo, and Belay cannot read the outputs of Argo's pods`,
    remedy: `Let it finish, or end it with belay stop ${workflow.metadata.name} -n ${workflow.metadata.namespace}.`,
  }));
  const [first, ...others] = unreadable;
  if (first !== undefined)
    findings.push({
      severity: 'warning',
      topic: 'workflow',
      object: `${describeObject(first)}${others.length > 0 ? ` and ${others.length} more` : ''}`,
      message: "it has finished, but its nodes are in Argo's database or in a form that Belay cannot read",
      remedy: 'Belay can neither show its steps nor retry it. Have Argo archive it first if you need them.',
    });
  return findings;
}

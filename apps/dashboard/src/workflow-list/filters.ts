import { awaitingApprovalLabel } from '../workflow/steps.ts';

const phaseLabel = 'workflows.argoproj.io/phase';
const awaitingApproval = 'Awaiting approval';
const phases = ['Running', 'Pending', 'Succeeded', 'Failed', 'Error'];

export const tabs = [awaitingApproval, ...phases];

/** The tabs that the address's `phase` names, in any case. A link from Argo may name several, joined by commas. */
export function tabsIn(phase = ''): string[] {
  const named = phase.toLowerCase().split(',');
  return tabs.filter((tab) => named.includes(tab.toLowerCase()));
}

export function selectorFor(phase: string): string {
  const chosen = tabsIn(phase);
  if (chosen.includes(awaitingApproval)) return `${awaitingApprovalLabel}=true,${phaseLabel}=Running`;
  if (chosen.length === 0) return `${phaseLabel}=${phase}`;
  if (!chosen.includes('Pending')) return `${phaseLabel} in (${chosen.join()})`;
  // A workflow has no label until a controller takes it, and `notin` matches that too.
  const others = phases.filter((each) => !chosen.includes(each));
  return others.length > 0 ? `${phaseLabel} notin (${others.join()})` : '';
}

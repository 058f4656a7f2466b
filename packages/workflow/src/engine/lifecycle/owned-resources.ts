// The objects that exist for one workflow's sake: its volume claims and its disruption budget.
import { metadataOf, objectAt, type JsonObject } from '@belay/core';
import { workflowLabel } from '../../names.ts';
import { fillMap } from '../../spec/fill.ts';
import { claimName } from '../../spec/pod.ts';
import type { WorkflowPhase } from '../../status/types.ts';
import { CancelScope } from '../coroutines/cancel-scope.ts';
import type { Routine } from '../coroutines/scheduler.ts';
import { ask } from '../protocol/ask.ts';
import type { RunState } from '../run-state.ts';

export function ownedResourcesOf({
  spec,
  metadata,
  globals,
}: RunState): Record<'claims' | 'budgets', JsonObject[]> {
  const fill = (text: string): string => globals.scope.fill(text);
  const claims = (spec.volumeClaimTemplates ?? []).map((template) => {
    const claim = fillMap(template, fill);
    const name = claimName(metadata.name, metadataOf(claim).name);
    return {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { ...objectAt(claim, 'metadata'), name },
      spec: claim.spec,
    };
  });
  const budget = spec.podDisruptionBudget && {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: metadata.name },
    spec: {
      selector: { matchLabels: { [workflowLabel]: metadata.name } },
      ...fillMap(spec.podDisruptionBudget, fill),
    },
  };
  return { claims, budgets: budget ? [budget] : [] };
}

/** The claims of a workflow that failed stay for `argo retry`, unless `volumeClaimGC` says otherwise. Nothing cancels this. */
export function* deleteOwnedResources(run: RunState, phase: WorkflowPhase): Routine<void> {
  const { owned, spec, outbox, scheduler } = run;
  const deletesClaims = phase === 'Succeeded' || spec.volumeClaimGC?.strategy === 'OnWorkflowCompletion';
  const manifests = [...(deletesClaims ? owned.claims : []), ...owned.budgets];
  if (manifests.length === 0) return;
  const waiting = { id: 'delete', cancelScope: new CancelScope(scheduler) };
  const answer = yield* ask(outbox, { kind: 'deleteOwned', manifests }, waiting);
  // Claims that stay in the status are left to the controller.
  if (deletesClaims && answer !== 'SomeAreLeft') owned.hasClaims = false;
}

import { withRemedy } from '@belay/helm-recovery';
import type { ReadyComponent } from '@belay/plan-components';

/** What a user should know of a component before it is upgraded, besides what blocks it. */
export function remarksOn({ component, before }: ReadyComponent, all: readonly ReadyComponent[]): string[] {
  const { release, blocker, crds, lacksNamespace } = before;
  const { state, revision, reason, findings } = release;
  const remarks = findings.filter((finding) => finding.reason !== blocker?.reason).map(withRemedy);
  if (state.startsWith('pending-'))
    remarks.push(
      `revision ${revision} is ${state}. The upgrade unlocks it once its writer is known to be dead.`,
    );
  if (state === 'failed') remarks.push(`${reason}.`);
  if (lacksNamespace && !all.some((other) => createsNamespace(other, release.namespace))) {
    remarks.push(
      `the namespace ${release.namespace} does not exist. Unless an earlier chart creates it, set 'createNamespace: true'.`,
    );
  }

  const applies = component.crds === 'apply';
  const outcome = applies
    ? 'They will be applied.'
    : "Helm leaves them as they are; to upgrade them, set 'crds: apply'.";
  if (crds.changed.length > 0)
    remarks.push(
      `CRDs in the chart's crds/ differ from the cluster's: ${crds.changed.join(', ')}. ${outcome}`,
    );
  // Helm creates them only for a new release.
  if (crds.missing.length > 0 && state !== 'absent' && state !== 'uninstalled')
    remarks.push(`CRDs in the chart's crds/ are not in the cluster: ${crds.missing.join(', ')}. ${outcome}`);
  return remarks;
}

function createsNamespace({ component, upgrade }: ReadyComponent, namespace: string): boolean {
  const asked =
    component.createNamespace ??
    component.helmArgs?.some((flag) => /^--create-namespace(=true)?$/.test(flag));
  return asked === true && upgrade.release.namespace === namespace;
}

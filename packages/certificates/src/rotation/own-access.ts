import type { Access } from '@belay/kube';
import { refusal } from '../errors.ts';
import { adminAuthorities, withClientCertificate } from '../files/admin-kubeconfig.ts';
import type { Journal } from '../phases/journal.ts';
import { authorityChangeOf } from '../phases/phase.ts';
import { refuseReplacedAuthority } from '../preflight/replaced-authority.ts';
import { editBundle } from '../x509/bundle.ts';
import { hasAuthority } from '../x509/certificate.ts';
import { toPem } from '../x509/pem.ts';
import type { IssuingContext } from './new-certificates.ts';

/**
 * The credentials and trust with which Belay keeps reaching the API server while its certificates change. Pure.
 * A kubeconfig that holds the authority is updated even if `trustedBy` omits it, or it would stop working.
 */
export function accessDuringRotation(
  given: Access,
  journal: Journal,
  { plan, onWarning }: Pick<IssuingContext, 'plan' | 'onWarning'>,
): { access: Access; updatesKubeconfig: boolean } {
  const change = authorityChangeOf(journal, plan);
  // While the authority keeps its key, the server accepts the new client certificate at once.
  const admin = journal.kind === 'replace' ? undefined : journal.admin;
  const access = admin ? withClientCertificate(given, admin.next) : given;
  if (change === undefined) return { access, updatesKubeconfig: false };
  const { entry, old, next } = change;
  const isRenewal = journal.kind === 'renew';
  const held = adminAuthorities(given);
  const isHeld = hasAuthority(held, old, next);
  if (!isHeld && !entry.trustedBy?.some(({ kubeconfig }) => kubeconfig))
    return { access, updatesKubeconfig: false };
  refuseReplacedAuthority(entry, [old, next], given.endpoint.ca, 'the kubeconfig');
  if (given.origin?.authority !== undefined) {
    const ca = toPem(editBundle(held, { add: [next], drop: isRenewal ? old : undefined }));
    return { access: { ...access, endpoint: { ...given.endpoint, ca } }, updatesKubeconfig: true };
  }
  if (isHeld && !isRenewal) {
    const reason = "the cluster's authority does not come from a kubeconfig that Belay could update";
    throw refusal(undefined, reason, 'Use a kubeconfig that holds it, without --kube-ca-file.');
  }
  onWarning(
    `the kubeconfig is not updated, since its authority is not in use: put ${entry.certFile} in it afterwards`,
  );
  return { access, updatesKubeconfig: false };
}

// Waits until the bundles in the cluster reflect a change of authority.
import type { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import type { ClusterSession } from '../cluster/session.ts';
import { summarize } from '../errors.ts';
import { caBundles, rootBundles, type ClusterPem } from '../inventory/cluster-pems.ts';
import type { RotationPhase } from '../phases/phase.ts';
import { hasCertificate } from '../x509/bundle.ts';
import { hasAuthority, isSameAuthority, isSameCertificate } from '../x509/certificate.ts';
import { tryParseCertificates } from '../x509/pem.ts';

/** The bundles that hold the old authority, and that the phase's edit has not reached. */
export function staleBundles(bundles: readonly ClusterPem[], { change, trust }: RotationPhase): ClusterPem[] {
  if (change === undefined || trust === undefined) return [];
  const { old, next } = change;
  return bundles.filter(({ pem }) => {
    const held = tryParseCertificates(pem);
    const hasOld = held.some((found) => isSameAuthority(found, old) && !isSameCertificate(found, next));
    return hasOld && (trust.drop !== undefined || !hasCertificate(held, next));
  });
}

export function describePems(pems: readonly ClusterPem[]): string {
  return summarize(pems.map(({ name }) => name));
}

/** Whether pods are given this authority, in `kube-root-ca.crt` or a token Secret. */
export async function isTrustedByPods(session: ClusterSession, authority: X509Certificate): Promise<boolean> {
  return (await rootBundles(session)).some(({ pem }) => hasAuthority(tryParseCertificates(pem), authority));
}

export function awaitRootBundles(
  session: ClusterSession,
  phase: RotationPhase,
  timeout: number,
): Promise<void> {
  const remedy =
    "Give the controller manager's --root-ca-file the bundle, by 'trustedBy' or a hook, and have it restarted.";
  return session.poll(timeout, remedy, async () => {
    const stale = staleBundles(await rootBundles(session), phase);
    return stale.length === 0 ? undefined : `the new bundle has not reached ${describePems(stale)}`;
  });
}

/**
 * A caBundle that verifies one of the new `leaves` must get the new authority before that leaf is served, and lose
 * the old one at the end. Any other stale caBundle gets only a warning, since it may be none of the plan's business.
 */
export async function awaitCaBundles(
  session: ClusterSession,
  phase: RotationPhase,
  leaves: readonly X509Certificate[],
  timeout: number,
): Promise<void> {
  const { change, trust } = phase;
  const isNewKey = change !== undefined && !isSameAuthority(change.old, change.next);
  const isAtRisk = ({ host = '' }: ClusterPem): boolean =>
    isNewKey && leaves.some((leaf) => (isIP(host) ? leaf.checkIP(host) : host && leaf.checkHost(host)));
  const problem = trust?.drop ? 'still trusts the old authority' : 'would reject the new certificate';
  let stale: ClusterPem[] = [];
  await session.poll(timeout, "Add its caBundle to 'trustedBy', or have a hook set it.", async () => {
    stale = staleBundles(await caBundles(session), phase);
    return stale.some(isAtRisk) ? `${describePems(stale.filter(isAtRisk))} ${problem}` : undefined;
  });
  if (stale.length > 0)
    session.warn(`the old authority is still in ${describePems(stale)}, which the plan does not deliver to`);
}

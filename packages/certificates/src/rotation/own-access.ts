// How Belay itself keeps reaching the API server while what that serves and trusts is changing.
import type { X509Certificate } from 'node:crypto';
import { BelayError } from '@belay/core';
import type { Access, Endpoint } from '@belay/kube';
import type { Site } from '../cluster/session.ts';
import { lookAtApiServer } from '../cluster/tls-probe.ts';
import { trustedByAdmin, withClient } from '../files/admin-kubeconfig.ts';
import { refuseReplaced } from '../preflight/replaced-authority.ts';
import { dayOf, edited, expiryOf, isIssuedBy, isSameAuthority } from '../x509/certificate.ts';
import { soundIn, spell } from '../x509/pem.ts';
import type { Journal } from './journal.ts';
import { successionIn } from './phase.ts';
import type { Desk } from './update-journal.ts';

/** A kubeconfig that has the authority is a holder, listed or not: left out, it would stop working. */
export function footingFor(
  access: Access,
  journal: Journal,
  { plan, onWarning }: Desk,
): { access: Access; kubeconfigTrusts: boolean } {
  const succession = successionIn(journal, plan);
  if (succession === undefined) return { access, kubeconfigTrusts: false };
  const { entry, old, next } = succession;
  const isRenewal = journal.kind === 'renew';
  // The same key vouches for the renewed one at once, even if the old one has expired.
  const self = isRenewal && journal.admin ? withClient(access, journal.admin.next) : access;
  const held = trustedByAdmin(access);
  const isHeld = held.some((found) => isSameAuthority(found, old) || isSameAuthority(found, next));
  if (!isHeld && !entry.trustedBy?.some(({ kubeconfig }) => kubeconfig))
    return { access: self, kubeconfigTrusts: false };
  refuseReplaced(entry, [old, next], [{ name: 'the kubeconfig', certificates: held }]);
  if (access.origin?.authority !== undefined) {
    const ca = spell(edited(held, { add: [next], drop: isRenewal ? old : undefined }));
    return { access: { ...self, endpoint: { ...access.endpoint, ca } }, kubeconfigTrusts: true };
  }
  if (isHeld && !isRenewal) {
    throw new BelayError(
      'RotationRefused',
      "the cluster's authority does not come from a kubeconfig that Belay could update",
      {
        remedy: 'Use a kubeconfig that holds it, without --kube-ca-file.',
      },
    );
  }
  onWarning(
    `the kubeconfig is not updated, since its authority is not in use: put ${entry.certFile} in it afterwards`,
  );
  return { access: self, kubeconfigTrusts: false };
}

/** Helm has only one way past a serving certificate that has expired, and it is the user's to choose. */
export async function expectTrusted(site: Site): Promise<void> {
  const { endpoint } = site.cluster.access;
  const certificate = endpoint.insecure ? undefined : (await lookAtApiServer(site))?.certificate;
  if (certificate === undefined) return;
  if (expiryOf(certificate) > Date.now()) return expectVouchedFor(certificate, endpoint);
  throw new BelayError(
    'RotationRefused',
    `its certificate expired on ${dayOf(expiryOf(certificate))}, so Helm would not talk to it`,
    {
      object: endpoint.server,
      remedy: `If ${certificate.fingerprint256} is its SHA-256 fingerprint and you trust the network, add --kube-insecure-skip-tls-verify.`,
    },
  );
}

/** Only a renewal gets past an authority that has expired, since it is trusted before the server changes. */
function expectVouchedFor(served: X509Certificate, { ca, server }: Endpoint): void {
  const expiries = soundIn(ca)
    .filter((authority) => isIssuedBy(served, authority))
    .map(expiryOf);
  if (expiries.length === 0 || expiries.some((expiry) => expiry > Date.now())) return;
  throw new BelayError('RotationRefused', `its authority expired on ${dayOf(Math.max(...expiries))}`, {
    object: server,
    remedy: 'Renew that first, with --renew-ca NAME.',
  });
}

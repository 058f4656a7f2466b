import type { X509Certificate } from 'node:crypto';
import type { Endpoint } from '@belay/kube';
import type { ClusterSession } from '../cluster/session.ts';
import { probeApiServer } from '../cluster/tls-probe.ts';
import { refusal } from '../errors.ts';
import { dayOf, expiryOf, isIssuedBy } from '../x509/certificate.ts';
import { tryParseCertificates } from '../x509/pem.ts';

/** Refuses if Helm would not trust the API server. Only the user may choose to skip TLS verification. */
export async function expectApiServerTrusted(session: ClusterSession): Promise<void> {
  const { endpoint } = session.cluster.access;
  const served = endpoint.insecure ? undefined : (await probeApiServer(session))?.certificate;
  if (served !== undefined) expectUnexpired(served, endpoint, Date.now());
}

/** A renewal passes even if the authority has expired, because its `endpoint` already has the renewed one. */
export function expectUnexpired(served: X509Certificate, { ca, server }: Endpoint, now: number): void {
  if (expiryOf(served) <= now) {
    throw refusal(
      server,
      `its certificate expired on ${dayOf(expiryOf(served))}, so Helm would not talk to it`,
      `If ${served.fingerprint256} is its SHA-256 fingerprint and you trust the network, add --kube-insecure-skip-tls-verify.`,
    );
  }
  const issuers = tryParseCertificates(ca).filter((authority) => isIssuedBy(served, authority));
  const expiry = Math.max(...issuers.map(expiryOf));
  if (issuers.length > 0 && expiry <= now)
    throw refusal(
      server,
      `its authority expired on ${dayOf(expiry)}`,
      'Renew that first, with --renew-ca NAME.',
    );
}

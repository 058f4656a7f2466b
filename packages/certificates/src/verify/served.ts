import type { ClusterSession } from '../cluster/session.ts';
import { probe } from '../cluster/tls-probe.ts';
import type { ServedCertificate } from '../phases/phase.ts';
import { readAddress } from '../schema/notation.ts';
import { dayOf, expiryOf, isSameCertificate } from '../x509/certificate.ts';

/** Waits until every server behind the address presents the new certificate. */
export async function awaitServed(
  session: ClusterSession,
  { name, address, certificate }: ServedCertificate,
  timeout: number,
): Promise<void> {
  const server = readAddress(address);
  const remedy =
    "Have that server read the new certificate: list it under 'restart', or restart it in a hook.";
  await session.poll(timeout, remedy, async () => {
    for (const result of server ? await probe(session, server) : []) {
      if (result.certificate === undefined) return `${result.where}: ${result.failure}`;
      if (!isSameCertificate(result.certificate, certificate))
        return `${result.where} does not serve the new certificate ${name}, but one that expires on ${dayOf(expiryOf(result.certificate))}`;
    }
    return undefined;
  });
  session.progress(`${address} serves the new certificate ${name}`);
}

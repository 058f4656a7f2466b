// Checks which client certificates the API server accepts.
import { BelayError } from '@belay/core';
import { hasStatus, KubeClient } from '@belay/kube';
import type { ClusterSession } from '../cluster/session.ts';
import { withClientCertificate } from '../files/admin-kubeconfig.ts';
import type { PemPair } from '../x509/pem.ts';

export function awaitAccepted(session: ClusterSession, next: PemPair, timeout: number): Promise<void> {
  const remedy = "Give its --client-ca-file the bundle, by 'trustedBy' or the trust hook.";
  return session.poll(timeout, remedy, async () =>
    (await isAccepted(session, next))
      ? undefined
      : 'the API server does not accept the new client certificate',
  );
}

export function awaitRejected(session: ClusterSession, old: PemPair, timeout: number): Promise<void> {
  const remedy = "Take the old authority out of its --client-ca-file, by 'trustedBy' or the finish hook.";
  const reason = 'the API server has not rejected the old client certificate';
  return session.poll(timeout, remedy, async () =>
    (await isAccepted(session, old)) === false ? undefined : reason,
  );
}

/** Asks over a new connection, with no other credential. Undefined if the server gave no clear answer. */
async function isAccepted({ cluster, signal }: ClusterSession, pair: PemPair): Promise<boolean | undefined> {
  const anonymous = { ...cluster.access, impersonate: undefined, obtainCredential: async () => ({}) };
  const client = new KubeClient(withClientCertificate(anonymous, pair));
  try {
    await client.request({ path: '/api', once: true, silence: 5000, signal });
    return true;
  } catch (error) {
    signal?.throwIfAborted();
    // The server may ask only for certificates of authorities that it knows, and then treat this client as anonymous.
    if (hasStatus(error, 403)) return !error.reason.includes('system:anonymous');
    return hasStatus(error, 401) || BelayError.from(error).code === 'UntrustedServer' ? false : undefined;
  } finally {
    client.close();
  }
}

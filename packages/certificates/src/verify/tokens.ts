// Checks which key the API server signs service-account tokens with, and which keys it verifies them with.
import { BelayError, textAt, valueAt, type Json, type JsonObject } from '@belay/core';
import type { ClusterSession } from '../cluster/session.ts';
import type { PhaseName } from '../phases/journal.ts';
import type { SigningKeyChange } from '../phases/signing-key.ts';
import { isSignedBy, issuedAt, signedAgain } from '../x509/jwt.ts';
import type { PrivateKey } from '../x509/pem.ts';

/** No server has this audience, so the sample tokens open nothing. */
const audiences = ['belay-key-check'];

/** A token that lasts ten minutes, which is the least that Kubernetes allows. Nothing is stored in the cluster. */
export async function sampleToken(session: ClusterSession): Promise<{ token: string; issuedAt: number }> {
  const path = '/api/v1/namespaces/kube-system/serviceaccounts/default/token';
  const reply = await post(session, path, 'TokenRequest', { audiences, expirationSeconds: 600 });
  const token = textAt(reply, 'status', 'token') ?? '';
  const time = issuedAt(token);
  if (time !== undefined) return { token, issuedAt: time };
  throw new BelayError('UnexpectedReply', 'the API server gave no token for kube-system/default');
}

export function awaitSigningKey(
  session: ClusterSession,
  phase: PhaseName,
  { old, next }: SigningKeyChange,
  timeout: number,
): Promise<void> {
  const remedy =
    phase === 'issue'
      ? "List its --service-account-signing-key-file under 'signers', and have it restarted."
      : "List its --service-account-key-file under 'verifiers', and have it restarted.";
  return session.poll(timeout, remedy, async () => {
    const { token } = await sampleToken(session);
    if (!(await isAccepted(session, token, next))) return 'the API server does not verify with the new key';
    if (phase !== 'trust' && !isSignedBy(token, next.key))
      return 'the API server does not sign with the new key';
    const acceptsOld = await isAccepted(session, token, old);
    if (phase === 'finish') return acceptsOld ? 'the API server still verifies with the old key' : undefined;
    return acceptsOld ? undefined : 'the API server no longer verifies with the old key';
  });
}

async function isAccepted(session: ClusterSession, sample: string, { key }: PrivateKey): Promise<boolean> {
  const spec = { token: signedAgain(sample, key), audiences };
  const reply = await post(session, '/apis/authentication.k8s.io/v1/tokenreviews', 'TokenReview', spec);
  return valueAt(reply, 'status', 'authenticated') === true;
}

function post(session: ClusterSession, path: string, kind: string, spec: JsonObject): Promise<Json> {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind, spec };
  return session.request((calls) =>
    session.client.request({ ...calls, method: 'POST', path, body, object: kind }),
  );
}

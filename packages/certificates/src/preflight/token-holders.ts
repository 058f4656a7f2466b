// Decides who may still hold a token that the old service-account key signed. Pure.
import type { KeyObject } from 'node:crypto';
import { readiness } from '@belay/conditions';
import { listAt, numberAt, objectAt, textAt, type KubeObject } from '@belay/core';
import { objectId, referencedConfig } from '../cluster/objects.ts';
import { isSignedBy } from '../x509/jwt.ts';
import { fromBase64 } from '../x509/pem.ts';

export interface TokenObservation {
  /** Those of the type `kubernetes.io/service-account-token`. */
  readonly secrets: readonly KubeObject[];
  readonly pods: readonly KubeObject[];
  readonly nodes: readonly KubeObject[];
  /** When the API server was seen to sign with the new key. This and `now` are by its clock. */
  readonly switchedAt: number;
  readonly now: number;
}

export interface TokenHolders {
  readonly secrets: readonly string[];
  /** Pods that only a restart is sure to give a new token. */
  readonly stuck: readonly string[];
  /** Pods whose kubelet has yet to refresh their token, and how long the last of them needs. */
  readonly waiting: readonly string[];
  readonly wait: number;
}

/** For the kubelet to write a refreshed token, and for a client to read it again. */
const propagation = 5 * 60_000;

export function tokenHolders(old: KeyObject, seen: TokenObservation): TokenHolders {
  const { secrets, switchedAt, now } = seen;
  const secretIds = new Set(secrets.map((secret) => objectId(secret)));
  const down = new Set(
    seen.nodes.filter((node) => readiness(node).state !== 'ready').map(({ metadata }) => metadata.name),
  );
  const [stuck, waiting]: [string[], string[]] = [[], []];
  let wait = 0;
  for (const pod of seen.pods) {
    const node = textAt(pod.spec, 'nodeName');
    const hasEnded = ['Succeeded', 'Failed'].includes(textAt(pod.status, 'phase') ?? '');
    if (node === undefined || hasEnded || Date.parse(pod.metadata.creationTimestamp ?? '') > switchedAt)
      continue;
    const period = refreshPeriodOf(pod);
    const left = period === undefined ? 0 : switchedAt + period + propagation - now;
    const readsSecret = [...referencedConfig(pod)].some((id) => secretIds.has(id));
    if (readsSecret || (period !== undefined && down.has(node))) stuck.push(objectId(pod));
    else if (left > 0) {
      waiting.push(objectId(pod));
      wait = Math.max(wait, left);
    }
  }
  const signed = secrets.filter((secret) => isSignedBy(fromBase64(textAt(secret, 'data', 'token')), old));
  return { secrets: signed.map((secret) => objectId(secret)), stuck, waiting, wait };
}

/** A kubelet replaces a projected token at 80% of its lifetime, or after a day. Undefined for a pod that has none. */
function refreshPeriodOf(pod: KubeObject): number | undefined {
  const lifetimes = listAt(pod.spec, 'volumes')
    .flatMap((volume) => listAt(volume, 'projected', 'sources'))
    .flatMap((source) => objectAt(source, 'serviceAccountToken') ?? [])
    .map((token) => (numberAt(token, 'expirationSeconds') ?? 3600) * 1000);
  return lifetimes.length > 0 ? Math.min(Math.max(...lifetimes) * 0.8, 86_400_000) : undefined;
}

import { BelayError, listAt, textAt, type Json, type JsonObject } from '@belay/core';
import { hasStatus, type CallOptions, type KubeClient } from '@belay/kube';
import { loginsIn, type Login } from './logins.ts';
import type { Reference } from './reference.ts';

/** A pod that is about to be made, and the way to read what it refers to. */
export interface PodToBe {
  readonly client: KubeClient;
  readonly namespace: string | undefined;
  readonly pod: JsonObject;
  readonly calls: CallOptions;
}

export interface Keyring {
  readonly logins: readonly Login[];
  /** What could not be used. It is no failure yet, since a public image needs none of it. */
  readonly gaps: readonly string[];
}

/** The logins for an image: from the pod's pull Secrets, then from those of its service account. */
export async function keyringOf(source: PodToBe, reference: Reference): Promise<Keyring> {
  const { pod } = source;
  const account = await read(
    source,
    'ServiceAccount',
    textAt(pod, 'spec', 'serviceAccountName') || 'default',
  );
  const mentions: Json[] = [
    ...listAt(pod, 'spec', 'imagePullSecrets'),
    ...listAt(account, 'imagePullSecrets'),
  ];
  const names = new Set(mentions.flatMap((mention) => textAt(mention, 'name') || []));
  const logins: Login[] = [];
  const gaps = typeof account === 'string' ? [account] : [];
  for (const name of names) {
    const secret = await read(source, 'Secret', name);
    const found = typeof secret === 'string' ? undefined : loginsIn(secret, reference);
    if (found !== undefined) logins.push(...found);
    else gaps.push(typeof secret === 'string' ? secret : `the Secret '${name}' is no Docker configuration`);
  }
  return { logins, gaps };
}

/** The object, or why it cannot be had. */
async function read(
  { client, namespace, calls }: PodToBe,
  kind: string,
  name: string,
): Promise<JsonObject | string> {
  const resource = await client.discovery.resolveKind('v1', kind, calls);
  try {
    return (
      (await client.find({ resource, namespace, name }, calls)) ?? `the ${kind} '${name}' does not exist`
    );
  } catch (error) {
    calls.signal?.throwIfAborted();
    return hasStatus(error, 403)
      ? `Belay may not read the ${kind} '${name}'`
      : `the ${kind} '${name}' cannot be read (${BelayError.from(error).reason})`;
  }
}

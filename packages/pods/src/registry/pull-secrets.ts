import { asPod, BelayError, listAt, textAt, type JsonObject, type KubeObject } from '@belay/core';
import { hasStatus, type CallOptions, type KubeClient } from '@belay/kube';
import { loginsIn, type RegistryLogin } from './logins.ts';
import type { ImageReference } from './reference.ts';

/** How to read objects in a pod's namespace. */
export interface NamespaceReader {
  readonly client: KubeClient;
  readonly namespace: string | undefined;
  readonly calls: CallOptions;
}

/**
 * The logins for an image: from the pod's pull Secrets, then from those of its service account.
 * `problems` say what could not be read. They are not errors, since a public image needs no login.
 */
export async function readPullSecrets(
  { client, namespace, calls }: NamespaceReader,
  pod: JsonObject,
  reference: ImageReference,
): Promise<{ logins: RegistryLogin[]; problems: string[] }> {
  const logins: RegistryLogin[] = [];
  const problems: string[] = [];
  const read = async (kind: string, name: string): Promise<KubeObject | undefined> => {
    const resource = await client.discovery.resolveKind('v1', kind, calls);
    try {
      const object = await client.find({ resource, namespace, name }, calls);
      if (object !== undefined) return object;
      problems.push(`the ${kind} '${name}' does not exist`);
    } catch (error) {
      calls.signal?.throwIfAborted();
      if (hasStatus(error, 403)) problems.push(`Belay may not read the ${kind} '${name}'`);
      else problems.push(`the ${kind} '${name}' cannot be read (${BelayError.from(error).reason})`);
    }
    return undefined;
  };

  const { serviceAccountName, imagePullSecrets = [] } = asPod(pod).spec ?? {};
  const account = await read('ServiceAccount', serviceAccountName || 'default');
  const secrets = [...imagePullSecrets, ...listAt(account, 'imagePullSecrets')];
  for (const name of new Set(secrets.flatMap((secret) => textAt(secret, 'name') || []))) {
    const secret = await read('Secret', name);
    const found = secret ? loginsIn(secret, reference) : [];
    if (found === undefined) problems.push(`the Secret '${name}' is no Docker configuration`);
    else logins.push(...found);
  }
  return { logins, problems };
}

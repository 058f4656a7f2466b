import { BelayError, decodeText, textAt } from '@belay/core';
import { hasStatus, readInlineKubeconfig, type InlineKubeconfig, type KubeClient } from '@belay/kube';

/** Where a step finds its Secrets: with its own rights, in its workflow's namespace. */
export interface SecretSource {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly env: NodeJS.ProcessEnv;
}

/** The kubeconfig of the cluster that `belay/cluster` names: in Belay's own layout, or else in Cluster API's. */
export async function findKubeconfig(
  cluster: string,
  { client, namespace, env }: SecretSource,
  signal: AbortSignal,
): Promise<InlineKubeconfig> {
  if (!/^[a-z\d]([-a-z\d.]{0,251}[a-z\d])?$/.test(cluster)) {
    const remedy = "Under the controller it names a Secret, so use lower-case letters, digits, '-' and '.'.";
    throw new BelayError('InvalidName', 'this is not a valid name', { remedy });
  }
  const resource = await client.discovery.resolveKind('v1', 'Secret', { signal });
  const layouts = [
    { name: cluster, key: 'kubeconfig' },
    { name: `${cluster}-kubeconfig`, key: 'value' },
  ];
  const misses: string[] = [];
  let isForbidden = false;
  for (const { name, key } of layouts) {
    const object = `Secret ${namespace}/${name}`;
    // A Role may name only the Secret that is there.
    const secret = await client.find({ resource, namespace, name }, { signal }).catch((error: unknown) => {
      if (hasStatus(error, 403)) return 'forbidden' as const;
      throw error;
    });
    isForbidden ||= secret === 'forbidden';
    const encoded = textAt(secret, 'data', key);
    if (encoded !== undefined) {
      return readInlineKubeconfig(decodeText(Buffer.from(encoded, 'base64')), cluster, env).catch(
        (error: unknown) => Promise.reject(BelayError.from(error).about(object)),
      );
    }
    const miss =
      secret === 'forbidden' ? 'may not be read' : secret ? `has no key '${key}'` : 'does not exist';
    misses.push(`${object} ${miss}`);
  }
  throw new BelayError('InvalidKubeconfig', `there is no kubeconfig for it: ${misses.join(', and ')}`, {
    remedy: isForbidden
      ? "Let the step's service account get the Secret."
      : `Check the name, or run: kubectl create secret generic ${cluster} -n ${namespace} --from-file=kubeconfig=FILE`,
  });
}

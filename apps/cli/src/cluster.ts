import { hasStatus, KubeClient, loadAccess, type Access } from '@belay/kube';
import type { CommonOptions } from './options.ts';
import type { Terminal } from './terminal.ts';

export interface Cluster extends AsyncDisposable {
  readonly client: KubeClient;
  readonly access: Access;
  readonly server: string;
  /** With `context`, this points another program at the same cluster and identity. */
  readonly kubeconfig: string | undefined;
  readonly context: string | undefined;
}

/** The user's cluster. Nothing is sent until a command needs it. */
export async function connect({ kubeconfig, context }: CommonOptions, terminal: Terminal): Promise<Cluster> {
  return clusterAt(await loadAccess({ kubeconfig, context }), kubeconfig, (warning) =>
    terminal.warning(warning),
  );
}

export function clusterAt(
  access: Access,
  kubeconfig: string | undefined,
  onWarning: (warning: string) => void,
): Cluster {
  let lastWarning: string | undefined;
  const client = new KubeClient(access, {
    onRetry: ({ object, reason }) => {
      if (reason !== lastWarning)
        onWarning(`${object ?? 'discovery'}: ${(lastWarning = reason)}; trying again`);
    },
  });
  return {
    client,
    access,
    server: access.endpoint.server,
    kubeconfig,
    context: access.context,
    [Symbol.asyncDispose]: async () => client.close(),
  };
}

/** A throwaway control plane that already has `namespace`, as the user's cluster would. */
export async function connectToSandbox(
  namespace: string | undefined,
  signal: AbortSignal,
  terminal: Terminal,
): Promise<Cluster> {
  const { startSandbox } = await import('@belay/sandbox');
  const sandbox = await startSandbox({ signal, onProgress: (message) => terminal.note(message) });
  const cluster = await connect({ kubeconfig: sandbox.kubeconfig }, terminal);
  const { client } = cluster;
  const stop = (): Promise<void> => {
    client.close();
    return sandbox.stop();
  };
  try {
    const body = { metadata: { name: namespace ?? client.namespace } };
    await client.request({ method: 'POST', path: '/api/v1/namespaces', body, signal });
  } catch (error) {
    if (!hasStatus(error, 409)) throw await stop().then(() => error);
  }
  return { ...cluster, [Symbol.asyncDispose]: stop };
}

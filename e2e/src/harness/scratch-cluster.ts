import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { KubeClient, loadAccess } from '@belay/kube';
import { startSandbox, type Sandbox, type SandboxOptions } from '@belay/sandbox';

/** A control plane of one run's own, a client for it, and a temporary folder. */
export interface ScratchCluster {
  readonly sandbox: Sandbox;
  readonly client: KubeClient;
  readonly folder: string;
}

export async function startScratchCluster(
  options?: SandboxOptions,
): Promise<ScratchCluster & AsyncDisposable> {
  const sandbox = await startSandbox(options);
  const client = new KubeClient(await loadAccess({ kubeconfig: sandbox.kubeconfig }));
  const folder = await mkdtemp(join(tmpdir(), 'belay-scratch-'));
  return {
    sandbox,
    client,
    folder,
    async [Symbol.asyncDispose]() {
      client.close();
      await sandbox.stop();
      await rm(folder, { recursive: true, force: true });
    },
  };
}

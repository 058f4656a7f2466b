// Only the executor reads a kubeconfig from a Secret, so the controller never connects to a host that a tenant chose.
import { randomUUID } from 'node:crypto';
import { mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BelayError, messageOf } from '@belay/core';
import type { HelmCluster } from '@belay/helm-recovery';
import { KubeClient, type Access, type Credential, type InlineKubeconfig } from '@belay/kube';
import type { StepCluster } from '@belay/runner';
import { findKubeconfig, type SecretSource } from './kubeconfig-secret.ts';
import { log } from './log.ts';

/** If the workflow's own API server is away, the step goes on with the credential that it has. */
const rereadTimeout = 3000;

/** The cluster of one step's `belay/cluster`. */
export class OtherCluster implements StepCluster, AsyncDisposable {
  readonly client: KubeClient;
  readonly access: Access;
  readonly #name: string;
  readonly #source: SecretSource;
  readonly #folder: string;
  #latest: Access;
  #helm: HelmCluster | undefined;

  /** A step that has `acted` was connected before, so it waits for a server that is away. */
  static async open(
    name: string,
    source: SecretSource,
    { acted, signal }: { acted: boolean; signal: AbortSignal },
  ): Promise<OtherCluster> {
    const first = await findKubeconfig(name, source, signal);
    const folder = await mkdtemp(join(tmpdir(), 'belay-cluster-'));
    const cluster = new OtherCluster(name, source, first, { folder, knownReachable: acted });
    await cluster.#save(first);
    return cluster;
  }

  private constructor(
    name: string,
    source: SecretSource,
    first: InlineKubeconfig,
    { folder, knownReachable }: { folder: string; knownReachable: boolean },
  ) {
    this.#name = name;
    this.#source = source;
    this.#folder = folder;
    this.#latest = first.access;
    let uses = 0;
    const obtainCredential = async (): Promise<Credential> => {
      if (uses++ > 0) await this.#reread();
      return this.#latest.obtainCredential();
    };
    this.access = { ...first.access, obtainCredential };
    this.client = new KubeClient(this.access, { knownReachable });
  }

  /** Helm is not told of the pod's own cluster, so it cannot fall back on that. */
  readonly helm = async (): Promise<HelmCluster> => {
    const recovery = await import('@belay/helm-recovery');
    const kept = Object.entries(this.#source.env).filter(
      ([name]) => !/^(HELM_KUBE|HELM_NAMESPACE$|KUBERNETES_SERVICE_)/.test(name),
    );
    const env = { ...Object.fromEntries(kept), KUBECONFIG: this.#path };
    await using opened = await recovery.HelmCluster.open({ context: this.#name, env });
    return (this.#helm ??= opened.withAccess(this.access));
  };

  async [Symbol.asyncDispose](): Promise<void> {
    this.client.close();
    await this.#helm?.close();
    await rm(this.#folder, { recursive: true, force: true });
  }

  get #path(): string {
    return join(this.#folder, 'kubeconfig');
  }

  /** Some providers renew the token in the Secret every few minutes, and a wait may last for days. */
  async #reread(): Promise<void> {
    try {
      const found = await findKubeconfig(this.#name, this.#source, AbortSignal.timeout(rereadTimeout));
      if (found.access.endpoint.server !== this.access.endpoint.server)
        throw new BelayError('InvalidKubeconfig', 'it now names another server');
      await this.#save(found);
      this.#latest = found.access;
    } catch (error) {
      log(
        `warning: the step keeps the kubeconfig that it has for cluster ${this.#name}: ${messageOf(error)}`,
      );
    }
  }

  /** A Helm may be reading the file. */
  async #save({ text }: InlineKubeconfig): Promise<void> {
    const draft = `${this.#path}.${randomUUID()}`;
    await writeFile(draft, text, { mode: 0o600 });
    await rename(draft, this.#path);
  }
}

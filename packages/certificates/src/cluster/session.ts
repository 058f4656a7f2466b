import { formatDuration, sleep, type JsonObject, type KubeObject } from '@belay/core';
import { findLive, type HelmCluster, type OperationContext } from '@belay/helm-recovery';
import { hasStatus, type CallOptions, type KubeClient, type Selectors, type Target } from '@belay/kube';
import { stalled } from '../errors.ts';
import { workloadKinds } from './objects.ts';

/** The API versions of the kinds that this package names, besides those in `v1`. */
const apiVersions: Readonly<Record<string, string>> = {
  Deployment: 'apps/v1',
  DaemonSet: 'apps/v1',
  StatefulSet: 'apps/v1',
  CertificateSigningRequest: 'certificates.k8s.io/v1',
  MutatingWebhookConfiguration: 'admissionregistration.k8s.io/v1',
  ValidatingWebhookConfiguration: 'admissionregistration.k8s.io/v1',
  APIService: 'apiregistration.k8s.io/v1',
  CustomResourceDefinition: 'apiextensions.k8s.io/v1',
};

const pollInterval = 500;

/** One command's connection to the cluster. Its requests are retried through an outage until the deadline. */
export class ClusterSession {
  readonly cluster: HelmCluster;
  readonly client: KubeClient;
  readonly signal: AbortSignal | undefined;
  readonly #operation: OperationContext;

  constructor(cluster: HelmCluster, operation: OperationContext, signal?: AbortSignal) {
    this.cluster = cluster;
    this.client = cluster.client;
    this.signal = signal;
    this.#operation = operation;
  }

  /** The same session, which this signal aborts too. */
  withSignal(signal: AbortSignal): ClusterSession {
    const either = AbortSignal.any([signal, this.signal ?? signal]);
    return new ClusterSession(this.cluster, this.#operation, either);
  }

  readonly progress = (message: string): void => this.#operation.say(message);
  readonly warn = (warning: string): void => this.#operation.warn(warning);

  request<T>(work: (calls: CallOptions) => Promise<T>): Promise<T> {
    return this.#operation.withDeadline(this.signal, (calls) => work({ ...calls, retryForever: true }));
  }

  async target(kind: string, namespace: string | undefined, name: string): Promise<Target> {
    return { resource: await this.#resource(kind), namespace, name };
  }

  async list(kind: string, namespace?: string, selectors: Selectors = {}): Promise<KubeObject[]> {
    const collection = { resource: await this.#resource(kind), namespace };
    return (await this.request((calls) => this.client.list(collection, { ...calls, ...selectors }))).items;
  }

  /** Warns and gives nothing if RBAC forbids the list. */
  async listIfAllowed(kind: string, namespace?: string, selectors: Selectors = {}): Promise<KubeObject[]> {
    return this.list(kind, namespace, selectors).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      this.warn(`${error.object} were not looked at, since you may not list them`);
      return [];
    });
  }

  async workloadsAndPods(namespace: string): Promise<KubeObject[]> {
    return (await Promise.all([...workloadKinds, 'Pod'].map((kind) => this.list(kind, namespace)))).flat();
  }

  async find(kind: string, namespace: string | undefined, name: string): Promise<KubeObject | undefined> {
    const target = await this.target(kind, namespace, name);
    return this.request((calls) => this.client.find(target, calls));
  }

  /** The cluster's copy of an object in a release's manifest. `namespace` is the release's. */
  async findLive(object: JsonObject, namespace: string): Promise<JsonObject | undefined> {
    return (await this.request((calls) => findLive({ client: this.client, namespace, calls }, object)))?.live;
  }

  /** Asks once whether the API server can be used. One with an expired certificate cannot. */
  async isDown(): Promise<boolean> {
    try {
      await this.client.request({
        path: '/api/v1/namespaces/kube-system',
        once: true,
        silence: 5000,
        signal: this.signal,
      });
      return false;
    } catch (error) {
      this.signal?.throwIfAborted();
      return !hasStatus(error, 403, 404, 429);
    }
  }

  serverVersion(): Promise<string> {
    return this.request((calls) => this.cluster.kubernetesVersion(calls));
  }

  /** Polls until `pending` gives no reason to wait. For what cannot be watched, such as a served certificate. */
  async poll(timeout: number, remedy: string, pending: () => Promise<string | undefined>): Promise<void> {
    for (const startedAt = Date.now(); ; await sleep(pollInterval, this.signal)) {
      const reason = await pending();
      if (reason === undefined) return;
      if (Date.now() - startedAt >= timeout || this.#operation.pastDeadline)
        throw stalled(`after ${formatDuration(Date.now() - startedAt)}, ${reason}`, remedy);
      this.progress(`waiting: ${reason}`);
    }
  }

  #resource(kind: string): Promise<Target['resource']> {
    return this.request((calls) => this.client.discovery.resolveKind(apiVersions[kind] ?? 'v1', kind, calls));
  }
}

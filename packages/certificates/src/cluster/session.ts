import { BelayError, formatDuration, sleep, textAt, type JsonObject } from '@belay/core';
import type { HelmCluster, OperationContext } from '@belay/helm-recovery';
import { hasStatus, type CallOptions, type Collection, type Selectors, type Target } from '@belay/kube';

const groups: Readonly<Record<string, string>> = {
  Deployment: 'apps/v1',
  DaemonSet: 'apps/v1',
  StatefulSet: 'apps/v1',
  CertificateSigningRequest: 'certificates.k8s.io/v1',
  MutatingWebhookConfiguration: 'admissionregistration.k8s.io/v1',
  ValidatingWebhookConfiguration: 'admissionregistration.k8s.io/v1',
  APIService: 'apiregistration.k8s.io/v1',
  CustomResourceDefinition: 'apiextensions.k8s.io/v1',
};

const lookInterval = 500;

export interface Limit {
  readonly milliseconds: number;
  /** What to do if it passes. */
  readonly remedy: string;
}

/** The cluster, with requests that outlast an outage, and somewhere to say what is going on. */
export class Site {
  readonly cluster: HelmCluster;
  readonly patience: OperationContext;
  readonly signal: AbortSignal | undefined;

  constructor(cluster: HelmCluster, patience: OperationContext, signal?: AbortSignal) {
    this.cluster = cluster;
    this.patience = patience;
    this.signal = signal;
  }

  ask<T>(work: (calls: CallOptions) => Promise<T>): Promise<T> {
    return this.patience.withDeadline(this.signal, (calls) => work({ ...calls, patient: true }));
  }

  async all(kind: string, namespace?: string): Promise<Collection> {
    const { discovery } = this.cluster.client;
    return {
      resource: await this.ask((calls) => discovery.resolveKind(groups[kind] ?? 'v1', kind, calls)),
      namespace,
    };
  }

  async list(kind: string, namespace?: string, selectors: Selectors = {}): Promise<JsonObject[]> {
    const collection = await this.all(kind, namespace);
    return (await this.ask((calls) => this.cluster.client.list(collection, { ...calls, ...selectors })))
      .items;
  }

  /** For what a user with fewer rights can do without. */
  async listIfAllowed(kind: string, namespace?: string, selectors: Selectors = {}): Promise<JsonObject[]> {
    return this.list(kind, namespace, selectors).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      this.patience.warn(`${error.object} were not looked at, since you may not list them`);
      return [];
    });
  }

  async find(kind: string, namespace: string | undefined, name: string): Promise<JsonObject | undefined> {
    const collection = await this.all(kind, namespace);
    return this.ask((calls) => this.cluster.client.find({ ...collection, name }, calls));
  }

  /** Where a manifest's object lives; undefined when the cluster does not serve its kind. */
  async targetOf(object: JsonObject, namespace: string): Promise<Target | undefined> {
    const [apiVersion = '', kind = ''] = [textAt(object, 'apiVersion'), textAt(object, 'kind')];
    const name = textAt(object, 'metadata', 'name');
    try {
      const { discovery } = this.cluster.client;
      const resource = await this.ask((calls) =>
        discovery.resolveKind(apiVersion, kind, { ...calls, patience: 0 }),
      );
      return name
        ? { resource, name, namespace: textAt(object, 'metadata', 'namespace') || namespace }
        : undefined;
    } catch (error) {
      if (BelayError.from(error).code === 'UnknownKind') return undefined;
      throw error;
    }
  }

  async findLive(object: JsonObject, namespace: string): Promise<JsonObject | undefined> {
    const target = await this.targetOf(object, namespace);
    return target && this.ask((calls) => this.cluster.client.find(target, calls));
  }

  /** Asks until nothing is amiss. For what no watch can tell, such as what a server presents. */
  async until(amiss: () => Promise<string | undefined>, { milliseconds, remedy }: Limit): Promise<void> {
    for (const startedAt = Date.now(); ; await sleep(lookInterval, this.signal)) {
      const reason = await amiss();
      if (reason === undefined) return;
      if (Date.now() - startedAt >= milliseconds || this.patience.pastDeadline)
        throw stalled(`after ${formatDuration(Date.now() - startedAt)}, ${reason}`, remedy);
      this.patience.say(`waiting: ${reason}`);
    }
  }
}

export function stalled(reason: string, remedy: string): BelayError {
  return new BelayError('RotationStalled', reason, { remedy: `${remedy} Then run the same command again.` });
}

import { BelayError, valueAt, type JsonObject, type KubeObject } from '@belay/core';
import { describeTarget, hasStatus, type Collection, type KubeClient } from '@belay/kube';
import type { Finding } from '../finding.ts';

export interface Query {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
  /** Of the finding, if the caller may not read it. It is an error by default. */
  readonly severity?: Finding['severity'] | undefined;
}

export interface Right {
  readonly namespace: string | undefined;
  /** `RESOURCE[/SUBRESOURCE][.GROUP]` */
  readonly resource: string;
  readonly verb: string;
  readonly name?: string | undefined;
}

/** Reads a cluster. What the caller may not read becomes a finding, so that it cannot pass for something that is absent. */
export class ClusterReader {
  readonly unchecked: Finding[] = [];
  /** The kinds that were asked for, and that the cluster does not have. */
  readonly missingKinds: Set<string> = new Set();
  readonly #client: KubeClient;
  readonly #signal: AbortSignal | undefined;

  constructor(client: KubeClient, signal: AbortSignal | undefined) {
    this.#client = client;
    this.#signal = signal;
  }

  /** Shows each object to `visit`, a page at a time. Resolves to whether it was allowed to. */
  async each(query: Query, visit: (object: KubeObject) => unknown): Promise<boolean> {
    const collection = await this.#collectionOf(query);
    if (collection === undefined) return true;
    const { labelSelector, fieldSelector } = query;
    try {
      const options = { labelSelector, fieldSelector, pageSize: 200, signal: this.#signal };
      for await (const { items } of this.#client.pages(collection, options))
        for (const object of items) await visit(object);
      return true;
    } catch (error) {
      const where = query.namespace === undefined ? 'throughout the cluster' : 'there';
      this.#refused(error, describeTarget(collection), `list them ${where}`, query.severity);
      return false;
    }
  }

  async list(query: Query): Promise<KubeObject[]> {
    const objects: KubeObject[] = [];
    await this.each(query, (object) => objects.push(object));
    return objects;
  }

  async find(query: Query, name: string): Promise<KubeObject | 'absent' | 'forbidden'> {
    const collection = await this.#collectionOf(query);
    if (collection === undefined) return 'absent';
    try {
      return (await this.#client.find({ ...collection, name }, { signal: this.#signal })) ?? 'absent';
    } catch (error) {
      this.#refused(error, describeTarget({ ...collection, name }), 'get it', query.severity);
      return 'forbidden';
    }
  }

  async has(apiVersion: string, kind: string): Promise<boolean> {
    return (await this.#collectionOf({ apiVersion, kind, namespace: undefined })) !== undefined;
  }

  /** Those of the rights that a service account lacks. The server answers such a review without storing it. */
  async denied(
    account: { readonly namespace: string; readonly name: string },
    rights: readonly Right[],
    severity: Finding['severity'],
  ): Promise<Right[]> {
    const user = `system:serviceaccount:${account.namespace}:${account.name}`;
    const groups = [
      'system:authenticated',
      'system:serviceaccounts',
      `system:serviceaccounts:${account.namespace}`,
    ];
    const path = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
    const review = async (right: Right): Promise<Right[]> => {
      const [plural = '', ...group] = right.resource.split('.');
      const [resource, subresource] = plural.split('/');
      const resourceAttributes: JsonObject = { ...right, resource, subresource, group: group.join('.') };
      const body = { spec: { user, groups, resourceAttributes } };
      const answer = await this.#client.request({ method: 'POST', path, body, signal: this.#signal });
      return valueAt(answer, 'status', 'allowed') === true ? [] : [right];
    };
    try {
      return (await Promise.all(rights.map(review))).flat();
    } catch (error) {
      this.#refused(
        error,
        `ServiceAccount ${account.namespace}/${account.name}`,
        'create subjectaccessreviews, which tell its rights',
        severity,
      );
      return [];
    }
  }

  async #collectionOf({ apiVersion, kind, namespace }: Query): Promise<Collection | undefined> {
    try {
      const options = { signal: this.#signal, retryMissesFor: 0 };
      return { resource: await this.#client.discovery.resolveKind(apiVersion, kind, options), namespace };
    } catch (error) {
      if (BelayError.from(error).code !== 'UnknownKind') throw error;
      this.missingKinds.add(kind);
      return undefined;
    }
  }

  #refused(error: unknown, object: string, action: string, severity: Finding['severity'] = 'error'): void {
    if (!hasStatus(error, 403)) throw error;
    const message = `not checked, because you may not ${action}`;
    this.unchecked.push({
      severity,
      topic: 'unchecked',
      object,
      message,
      remedy: 'Run the check as someone who may.',
    });
  }
}

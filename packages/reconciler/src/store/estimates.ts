// `estimatedDuration`: how long the last successful run of the same template or CronWorkflow took.
import { valueAt, type KubeObject, type ObjectMeta } from '@belay/core';
import type { Collection, KubeClient } from '@belay/kube';
import { cronLabel, phaseLabel, readStoredStatus, templateLabel, type WorkflowStatus } from '@belay/workflow';

/** In seconds. A node goes by what follows the workflow's name in its own. */
export interface Estimate {
  readonly workflow: number;
  readonly nodes: ReadonlyMap<string, number>;
}

const sourceLabels = [cronLabel, templateLabel(false), templateLabel(true)];
const maxSources = 1000;
const maxNodes = 100;

/** Learns from the runs that end here, and asks the cluster once about a source that it has not met. */
export class Estimates {
  readonly #client: KubeClient;
  readonly #workflows: Collection;
  /** The least recently learnt is first. */
  readonly #bySource = new Map<string, Estimate | undefined>();
  #lookUps = Promise.resolve();

  constructor(client: KubeClient, workflows: Collection) {
    this.#client = client;
    this.#workflows = workflows;
  }

  /** No workflow waits for an estimate, so the first call may have none yet. */
  of(metadata: ObjectMeta): Estimate | undefined {
    const selector = selectorOf(metadata);
    if (selector === undefined) return undefined;
    const key = `${metadata.namespace}/${selector}`;
    if (!this.#bySource.has(key)) {
      this.#set(key, undefined);
      this.#lookUps = this.#lookUps
        .then(() => this.#lookUp(metadata.namespace, selector, key))
        .catch(() => {});
    }
    return this.#bySource.get(key);
  }

  learn(metadata: ObjectMeta, status: WorkflowStatus): void {
    const selector = selectorOf(metadata);
    if (selector !== undefined && status.phase === 'Succeeded')
      this.#set(`${metadata.namespace}/${selector}`, estimateFrom(metadata.name, status));
  }

  async #lookUp(namespace: string | undefined, selector: string, key: string): Promise<void> {
    const collection = { ...this.#workflows, namespace };
    const labelSelector = `${selector},${phaseLabel}=Succeeded`;
    let newest: ObjectMeta = {};
    for await (const { items } of this.#client.pages(collection, { labelSelector, metadataOnly: true }))
      for (const { metadata } of items)
        if ((metadata.creationTimestamp ?? '') >= (newest.creationTimestamp ?? '')) newest = metadata;
    if (newest.name === undefined) return;
    const { status } = await readStoredStatus(await this.#client.get({ ...collection, name: newest.name }));
    if (status && this.#bySource.get(key) === undefined) this.#set(key, estimateFrom(newest.name, status));
  }

  #set(key: string, estimate: Estimate | undefined): void {
    this.#bySource.delete(key);
    this.#bySource.set(key, estimate);
    const [oldest = ''] = this.#bySource.keys();
    if (this.#bySource.size > maxSources) this.#bySource.delete(oldest);
  }
}

function selectorOf({ labels }: ObjectMeta): string | undefined {
  const label = sourceLabels.find((each) => labels?.[each]);
  return label && `${label}=${labels?.[label]}`;
}

function estimateFrom(workflow = '', status: WorkflowStatus): Estimate {
  const secondsOf = ({
    startedAt = '',
    finishedAt = '',
  }: Pick<WorkflowStatus, 'startedAt' | 'finishedAt'>): number =>
    Math.max((Date.parse(finishedAt) - Date.parse(startedAt)) / 1000 || 0, 1);
  const nodes = Object.values(status.nodes ?? {})
    .filter(({ name }) => name.length < 500)
    .slice(0, maxNodes);
  return {
    workflow: secondsOf(status),
    nodes: new Map(nodes.map((node) => [node.name.slice(workflow.length), secondsOf(node)])),
  };
}

/** A workflow keeps the first estimate that it was stored with. */
export function withEstimate(
  status: WorkflowStatus,
  stored: KubeObject,
  estimate: Estimate | undefined,
): WorkflowStatus {
  if (estimate === undefined) return status;
  const { name: workflow = '' } = stored.metadata;
  const kept = valueAt(stored, 'status', 'estimatedDuration');
  const nodes = Object.entries(status.nodes ?? {}).map(([id, node]) => {
    const estimatedDuration = node.estimatedDuration ?? estimate.nodes.get(node.name.slice(workflow.length));
    return [id, estimatedDuration === undefined ? node : { ...node, estimatedDuration }] as const;
  });
  return {
    ...status,
    estimatedDuration: typeof kept === 'number' ? kept : estimate.workflow,
    nodes: Object.fromEntries(nodes),
  };
}

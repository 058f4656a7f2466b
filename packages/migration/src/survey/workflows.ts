import { byCodePoint, labelOf, metadataOf, textAt, valueAt, type KubeObject } from '@belay/core';
import { completedLabel, cronLabel, readStoredStatus } from '@belay/workflow';

/** What the check keeps of a cluster's Workflows, of which there may be very many. No node is kept. */
export class WorkflowSample {
  count = 0;
  /** Argo has begun these. */
  readonly running: KubeObject[] = [];
  /** No controller has touched these. */
  readonly waiting: KubeObject[] = [];
  /** Finished ones whose steps Belay cannot show. */
  readonly unreadable: KubeObject[] = [];
  readonly #lastRuns = new Map<string, KubeObject>();

  /** The last run of each manifest that came from outside the cluster, as from a pipeline. It is likely to come again. */
  get lastRuns(): KubeObject[] {
    return [...this.#lastRuns.values()];
  }

  async add(workflow: KubeObject): Promise<void> {
    this.count++;
    const { apiVersion, kind, spec } = workflow;
    const { namespace, name, generateName, creationTimestamp } = metadataOf(workflow);
    const phase = textAt(workflow, 'status', 'phase');
    const named = { apiVersion, kind, metadata: { namespace, name, creationTimestamp } };
    if (!phase && !valueAt(workflow, 'status', 'nodes')) return void this.waiting.push(workflow);
    const isFinished =
      ['Succeeded', 'Failed', 'Error'].includes(phase ?? '') || labelOf(workflow, completedLabel) === 'true';
    if (!isFinished) return void this.running.push({ ...named, status: { phase } });

    const { status } = await readStoredStatus(workflow);
    const isOffloaded = Boolean(textAt(workflow, 'status', 'offloadNodeStatusVersion'));
    if (status === undefined || isOffloaded) this.unreadable.push(named);
    // Without nodes, Argo has refused it too.
    const hasRun = status === undefined || isOffloaded || Object.keys(status.nodes ?? {}).length > 0;
    if (!hasRun || labelOf(workflow, cronLabel) !== undefined) return;
    // A pipeline that names its runs itself ends each name with a number or a hash.
    const key = `${namespace}/${generateName || name?.replace(/-[a-z]*\d[a-z\d]*$/, '')}`;
    const last = this.#lastRuns.get(key)?.metadata.creationTimestamp ?? '';
    if (byCodePoint(last, creationTimestamp ?? '') <= 0) this.#lastRuns.set(key, { ...named, spec });
  }
}

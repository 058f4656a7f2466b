import { isStep, type NodeStatus, type ResourcesDuration } from '../../status/types.ts';

/** Sums the `resourcesDuration` of steps: for the workflow, and for each Steps, DAG and Retry node around them. */
export class ResourceTotals {
  ofWorkflow: ResourcesDuration | undefined;
  /** By the name of a node. Made at first need. */
  #sums: Map<string, ResourcesDuration> | undefined;

  /** `boundaries` are the nodes around it. Call it once for each finished node. */
  add(node: NodeStatus, boundaries: readonly NodeStatus[]): void {
    const { resourcesDuration: used } = node;
    if (used === undefined || !isStep(node)) return;
    this.ofWorkflow = sum(this.ofWorkflow, used);
    this.#sums ??= new Map();
    for (const each of [node, ...boundaries]) {
      const retry = each.nodeFlag?.retried ? [each.name.replace(/\(\d+\)$/, '')] : [];
      for (const name of each === node ? retry : [each.name, ...retry])
        this.#sums.set(name, sum(this.#sums.get(name), used));
    }
  }

  of({ name }: NodeStatus): ResourcesDuration | undefined {
    return this.#sums?.get(name);
  }
}

function sum(total: ResourcesDuration = {}, more: ResourcesDuration): ResourcesDuration {
  const added = Object.entries(more).map(([name, seconds]) => [name, seconds + (total[name] ?? 0)] as const);
  return { ...total, ...Object.fromEntries(added) };
}

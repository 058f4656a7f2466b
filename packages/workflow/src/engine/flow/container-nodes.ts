// The nodes of a `containerSet`: one for each container, under the node of its pod.
import { orderOrCycle } from '../../check/graph.ts';
import { isFinished, type NodeStatus } from '../../status/types.ts';
import type { NodeOutcome, NodeTree } from '../nodes/node-tree.ts';
import type { ContainerState } from '../protocol/step-contract.ts';
import type { ActiveTemplate } from './call.ts';

export class ContainerNodes {
  readonly #nodes: NodeTree;
  readonly #byName = new Map<string, NodeStatus>();
  /** Those that no other depends on. */
  readonly #last: NodeStatus[];

  constructor(nodes: NodeTree, { node: pod, template, templateScope }: ActiveTemplate) {
    this.#nodes = nodes;
    const needs = new Map(
      template.containerSet?.containers.map(({ name, dependencies = [] }) => [name, dependencies]),
    );
    const { templateName, templateRef } = pod;
    for (const name of orderOrCycle([...needs.keys()], (each) => needs.get(each) ?? []).order) {
      const before = (needs.get(name) ?? []).flatMap((each) => this.#byName.get(each) ?? []);
      const position = {
        name: `${pod.name}.${name}`,
        boundary: pod,
        templateScope,
        after: () => (before.length > 0 ? before : [pod]),
      };
      this.#byName.set(name, nodes.ensure(position, { type: 'Container', templateName, templateRef }));
    }
    const needed = new Set([...needs.values()].flat());
    this.#last = [...this.#byName].flatMap(([name, node]) => (needed.has(name) ? [] : node));
  }

  update(states: readonly ContainerState[]): void {
    for (const { name, phase, message } of states) {
      const node = this.#byName.get(name);
      if (node === undefined || isFinished(node) || phase === 'Pending') continue;
      if (phase === 'Running') this.#nodes.setRunning(node);
      else this.#nodes.finish(node, { phase, message });
    }
  }

  /** A container that has not ended shares the outcome of its pod. What follows the pod follows its last containers. */
  close(outcome: NodeOutcome): NodeOutcome {
    for (const node of this.#byName.values())
      this.#nodes.finish(node, { phase: outcome.phase, message: outcome.message });
    return { ...outcome, outboundNodes: this.#last.map(({ id }) => id) };
  }
}

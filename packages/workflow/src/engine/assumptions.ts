// What the engine assumes in a dry run, where a value is not known yet.
import { hasUnknownText, unknownValue } from '@belay/core';
import type { NodeStatus } from '../status/types.ts';
import type { NodeOutcome, OutcomeReviser } from './nodes/node-tree.ts';
import type { Outbox } from './protocol/outbox.ts';

/** What would become of a node if it did not run. */
export type Alternative = 'Skipped' | 'Omitted';

/** The nodes that may or may not run. The engine walks them as if they did, and treats their results as unknown. */
export class Assumptions implements OutcomeReviser {
  readonly #outbox: Outbox;
  readonly #byName = new Map<string, Alternative>();

  constructor(outbox: Outbox) {
    this.#outbox = outbox;
  }

  add(nodeName: string, reason: string, alternative: Alternative = 'Skipped'): void {
    if (this.#byName.has(nodeName)) return;
    this.#byName.set(nodeName, alternative);
    this.#outbox.assume(nodeName, reason);
  }

  /** Undefined for a node that is as sure to run as the template that calls it. */
  alternativeOf(nodeName: string): Alternative | undefined {
    return this.#byName.get(nodeName);
  }

  /** Whether the node, or any that contains it, may not run. */
  covers(nodeName: string): boolean {
    return enclosingNames(nodeName).some((name) => this.#byName.has(name));
  }

  /** An error that a placeholder may have caused is no error of the workflow's. Nor is a global output sure if its node is not. */
  revise({ name }: NodeStatus, outcome: NodeOutcome): NodeOutcome {
    const { phase, message = '', outputs } = outcome;
    if (phase === 'Error' && (hasUnknownText(message) || this.covers(name))) {
      this.add(name, 'it needs a value that is not known yet');
      return { ...outcome, phase: 'Skipped' };
    }
    if (outputs?.parameters === undefined || !this.covers(name)) return outcome;
    const parameters = outputs.parameters.map((output) =>
      output.globalName ? { ...output, value: unknownValue(`${name} ${output.name}`) } : output,
    );
    return { ...outcome, outputs: { ...outputs, parameters } };
  }
}

/** A node's name, and each beginning of it that may name a node which contains it. Outermost first. */
export function enclosingNames(nodeName: string): string[] {
  return [...[...nodeName.matchAll(/[.[(]/g)].map(({ index }) => nodeName.slice(0, index)), nodeName];
}

import { didYouMean, type FieldPath } from '@belay/core';
import { isStep } from '../status/types.ts';
import type { Failure } from './failure.ts';
import type { Outcome, Stub } from './schema.ts';
import { describeSelector, matcherOf, templateNameOf, type NamedNode } from './step-path.ts';

/** How a step is to end, and where the test file says so. */
export interface StubbedOutcome {
  readonly outcome: Outcome;
  readonly at: FieldPath;
}

/** A stub of a test file, which remembers how much of it was used. */
export class TrackedStub {
  readonly matches: (named: NamedNode) => boolean;
  readonly #stub: Stub;
  readonly #at: FieldPath;
  readonly #sequence: 'attempts' | 'calls' | undefined;
  /** How many of its outcomes have been reached. */
  #reached = 0;

  constructor(stub: Stub, at: FieldPath) {
    this.matches = matcherOf(stub);
    this.#stub = stub;
    this.#at = at;
    this.#sequence = stub.attempts ? 'attempts' : stub.calls && 'calls';
  }

  /** `earlier` counts, within one test, this step's earlier attempts and all earlier calls of this stub. */
  use(earlier: Readonly<Record<'attempts' | 'calls', number>>): StubbedOutcome {
    const field = this.#sequence;
    const outcomes = (field && this.#stub[field]) ?? [this.#stub];
    const index = field ? Math.min(earlier[field], outcomes.length - 1) : 0;
    this.#reached = Math.max(this.#reached, index + 1);
    return { outcome: outcomes[index] ?? {}, at: field ? [...this.#at, field, index] : this.#at };
  }

  /** A copy whose uses do not count for this one. */
  untracked(): TrackedStub {
    return new TrackedStub(this.#stub, this.#at);
  }

  /** A failure if any of it was left unused. `nodes` gives the steps that it could have answered. */
  unused(nodes: () => readonly NamedNode[]): Failure[] {
    const field = this.#sequence;
    if (this.#reached === 0) {
      const message = `no step used the stub for ${describeSelector(this.#stub)}. ${this.#hint(nodes())}`;
      return [{ path: this.#at, message }];
    }
    if (field === undefined || this.#reached === this.#stub[field]?.length) return [];
    const message = `no step got this far: only ${this.#reached} of these ${field} took place`;
    return [{ path: [...this.#at, field, this.#reached], message }];
  }

  #hint(nodes: readonly NamedNode[]): string {
    const types = nodes.filter(this.matches).map(({ node }) => node.type);
    if (types.some((type) => isStep({ type }) || type === 'Suspend'))
      return 'What it matches was answered by an earlier stub or a cache, or never began.';
    if (types.includes('Steps') || types.includes('DAG')) return 'Stub the steps inside it instead.';
    if (types.length > 0) return 'That step did not run.';
    return suggestionFor(this.#stub, nodes) ?? 'Remove it, or check its name.';
  }
}

export function suggestionFor(
  { step, template = '' }: Pick<Stub, 'step' | 'template'>,
  nodes: readonly NamedNode[],
): string | undefined {
  const known = nodes.flatMap(({ node, path, name: whole }) =>
    step === undefined ? (templateNameOf(node) ?? []) : [whole, ...path.slice(-1).map(({ name }) => name)],
  );
  return known.includes(step ?? template) ? undefined : didYouMean(step ?? template, known);
}

/** The stubs that one test can use, in order of precedence. */
export class StubTable {
  readonly #stubs: readonly TrackedStub[];
  readonly #calls = new Map<TrackedStub, number>();
  readonly #attempts = new Map<string, number>();

  constructor(stubs: readonly TrackedStub[]) {
    this.#stubs = stubs;
  }

  /** Undefined if no stub matches. */
  take(named: NamedNode): StubbedOutcome | undefined {
    const stub = this.#stubs.find(({ matches }) => matches(named));
    if (stub === undefined) return undefined;
    const step = named.name;
    const [attempts = 0, calls = 0] = [this.#attempts.get(step), this.#calls.get(stub)];
    this.#attempts.set(step, attempts + 1);
    this.#calls.set(stub, calls + 1);
    return stub.use({ attempts, calls });
  }
}

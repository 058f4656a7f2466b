import { BelayError } from '@belay/core';
import { evaluateCondition, evaluateExpression, type ExpressionContext } from './expr/expression.ts';
import { isReserved, substitute } from './tags.ts';
import { treeOf } from './variable-tree.ts';

/** Text that the workflow's author wrote. Unlike a plain value, such as a step's output, its tags are filled. */
export interface Authored {
  readonly authored: string;
  /** Where it was written, if not in the scope that uses it. */
  readonly scope?: Scope;
  readonly strict?: boolean;
  /** For one whose random values are to be the same wherever it is used. */
  readonly seed?: string | undefined;
}

export interface Variables {
  (name: string): string | Authored | undefined;
  /** For an expression that takes a whole map. */
  readonly names?: (() => Iterable<string>) | undefined;
}

const noVariables: Variables = () => undefined;

export function variablesFrom(entries: Iterable<readonly [string, string | Authored]>): Variables {
  const values = new Map(entries);
  if (values.size === 0) return noVariables;
  return Object.assign((name: string) => values.get(name), { names: () => values.keys() });
}

/** All that an expression can depend on besides variables. The same again gives the same results again. */
export interface Moment {
  readonly now: () => number;
  readonly seed: string;
}

const deepestReference = 100;

/** The variables that one place in a workflow can see. An authored text is filled once per scope. */
export class Scope {
  /** The first that has a name wins. */
  readonly #layers: readonly Variables[];
  readonly #moment: Moment;
  /** Made at first need: every running node has scopes, and few of them fill an authored text. */
  #filled: Map<string, string> | undefined;
  #filling: Set<string> | undefined;
  #evaluations = 0;

  constructor(variables: Variables | readonly Variables[], moment: Moment = { now: () => 0, seed: '' }) {
    this.#layers = typeof variables === 'function' ? [variables] : variables;
    this.#moment = moment;
  }

  /** A scope in which `variables` hide those of this one. */
  with(variables: Variables, moment: Partial<Moment> = {}): Scope {
    return new Scope([variables].concat(this.#layers), { ...this.#moment, ...moment });
  }

  /** A scope that turns to `others` for the names that this one lacks. */
  orElse(others: Variables): Scope {
    return new Scope(this.#layers.concat(others), this.#moment);
  }

  names(): string[] {
    return [...new Set(this.#layers.flatMap(({ names }) => [...(names?.() ?? [])]))];
  }

  value(name: string): string | undefined {
    let found: string | Authored | undefined = this.#filled?.get(name);
    for (const layer of this.#layers) found ??= layer(name);
    if (typeof found !== 'object') return found;
    this.#filling ??= new Set();
    if (this.#filling.has(name) || this.#filling.size >= deepestReference) {
      const reason = this.#filling.has(name)
        ? 'refers to itself'
        : `is more than ${deepestReference} references deep`;
      throw new BelayError('UnresolvedTag', `{{${name}}} ${reason}`, {
        remedy: 'Give it a value of its own.',
      });
    }
    this.#filling.add(name);
    try {
      const value = (found.scope ?? this).fill(found.authored, found);
      (this.#filled ??= new Map()).set(name, value);
      return value;
    } finally {
      this.#filling.delete(name);
    }
  }

  /**
   * `text` with its tags replaced. A reserved tag without a value is an error. So, if `strict`, is an expression
   * without one; otherwise that stays as written, since it may be meant for a workflow that this one creates.
   */
  fill(text: string, { strict = false, seed }: Pick<Authored, 'strict' | 'seed'> = {}): string {
    let count = 0;
    const lookUp = (name: string): string | undefined => {
      const value = this.value(name);
      if (value !== undefined || !isReserved(name)) return value;
      throw new BelayError('UnresolvedTag', `failed to resolve {{${name}}}`, {
        remedy: name.includes('.outputs.')
          ? 'Its step gave no such output; give the output a default.'
          : undefined,
      });
    };
    return substitute(text, lookUp, (source) => {
      try {
        return this.evaluate(source, seed && `${seed}/${count++}`);
      } catch (error) {
        if (strict || !isUnresolved(error)) throw error;
        return undefined;
      }
    });
  }

  /** An expression's value as text. Nil is an `UnresolvedTag`. */
  evaluate(source: string, seed?: string): string {
    const value = about(source, () => evaluateExpression(source, this.#context(seed)));
    if (value !== undefined) return value;
    throw new BelayError('UnresolvedTag', 'it has no value', {
      object: nameOf(source),
      remedy: "Give it one with '??'.",
    });
  }

  holds(condition: string): boolean {
    return about(condition, () => evaluateCondition(condition, this.#context(undefined)));
  }

  #context(seed = `${this.#moment.seed}/${this.#evaluations++}`): ExpressionContext {
    return { variables: treeOf(this), now: this.#moment.now(), seed };
  }
}

export function isUnresolved(error: unknown): boolean {
  return error instanceof BelayError && error.code === 'UnresolvedTag';
}

function about<T>(source: string, evaluate: () => T): T {
  try {
    return evaluate();
  } catch (error) {
    if (!(error instanceof BelayError) || error.object !== undefined) throw error;
    throw new BelayError(error.code, error.reason, {
      object: nameOf(source),
      remedy: error.remedy,
      cause: error,
    });
  }
}

function nameOf(source: string): string {
  const line = source.trim().replace(/\s+/g, ' ');
  return `expression '${line.length > 80 ? `${line.slice(0, 80)}…` : line}'`;
}

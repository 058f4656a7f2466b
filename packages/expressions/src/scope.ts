import { BelayError, hasUnknown, unknownValue } from '@belay/core';
import { excerpt } from './errors.ts';
import { evaluateCondition, evaluateExpression, type ExpressionContext } from './expr/expression.ts';
import { isReserved, substitute } from './tags.ts';
import { treeOf } from './variable-tree.ts';

/** Text that the workflow's author wrote. Unlike a plain value, such as a step's output, its tags are filled. */
export interface Authored {
  readonly authored: string;
  /** Where it was written, if not in the scope that uses it. */
  readonly scope?: Scope;
  readonly strict?: boolean;
  /** Makes its random values the same wherever it is used. */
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

/** An expression's only inputs besides variables, so the same values give the same results. */
export interface ClockAndSeed {
  readonly now: () => number;
  readonly seed: string;
  /** In a dry run, an expression that uses a placeholder, the time or a random value gives a placeholder. */
  readonly isDryRun?: boolean | undefined;
  /** In a dry run, is given each value that an expression makes, with the texts that it was made from. */
  readonly onComputed?: ((value: string, inputs: readonly string[]) => void) | undefined;
}

const deepestReference = 100;

/** The variables that are visible at one point in a workflow. An authored text is filled once per scope. */
export class Scope {
  /** The first that has a name wins. */
  readonly #layers: readonly Variables[];
  readonly #clockAndSeed: ClockAndSeed;
  /** Made at first need: every running node has scopes, and few of them fill an authored text. */
  #filled: Map<string, string> | undefined;
  #filling: Set<string> | undefined;
  #evaluations = 0;

  constructor(
    variables: Variables | readonly Variables[],
    clockAndSeed: ClockAndSeed = { now: () => 0, seed: '' },
  ) {
    this.#layers = typeof variables === 'function' ? [variables] : variables;
    this.#clockAndSeed = clockAndSeed;
  }

  get isDryRun(): boolean {
    return this.#clockAndSeed.isDryRun === true;
  }

  /** A scope in which `variables` hide those of this one. */
  with(variables: Variables, clockAndSeed: Partial<ClockAndSeed> = {}): Scope {
    return new Scope([variables].concat(this.#layers), { ...this.#clockAndSeed, ...clockAndSeed });
  }

  /** A scope that turns to `others` for the names that this one lacks. */
  orElse(others: Variables): Scope {
    return new Scope(this.#layers.concat(others), this.#clockAndSeed);
  }

  /** A scope in which `replace` gives each variable its value. It may ask for the one that this scope has. */
  mapping(replace: (name: string, value: () => string | undefined) => string | undefined): Scope {
    const lookUp = (name: string): string | undefined => replace(name, () => this.value(name));
    return new Scope(Object.assign(lookUp, { names: () => this.names() }), this.#clockAndSeed);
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
          ? 'Its step gave no such output, which Argo calls an absent optional. Give the output a default.'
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
    const value = namingExpression(source, () => this.#run(source, seed, evaluateExpression, unknownValue));
    if (value !== undefined) return value;
    throw new BelayError('UnresolvedTag', 'it has no value', {
      object: nameOf(source),
      remedy: "Give it one with '??'.",
    });
  }

  /** Undefined if a dry run cannot know. */
  holds(condition: string): boolean | undefined {
    return namingExpression(condition, () =>
      this.#run<boolean | undefined>(condition, undefined, evaluateCondition, () => undefined),
    );
  }

  #run<T>(
    source: string,
    given: string | undefined,
    evaluate: (source: string, context: ExpressionContext) => T,
    ifUnknown: (seed: string) => T,
  ): T {
    const { now, isDryRun, onComputed } = this.#clockAndSeed;
    const seed = given ?? `${this.#clockAndSeed.seed}/${this.#evaluations++}`;
    if (!isDryRun) return evaluate(source, { variables: treeOf(this), now: now(), seed });

    // The same expression of the same placeholders gives the same one.
    const causes = hasUnknown(source) ? [source] : [];
    const inputs = [source];
    const watched = this.mapping((_, read) => {
      const value = read();
      if (value !== undefined) inputs.push(value);
      if (value !== undefined && hasUnknown(value)) causes.push(value);
      return value;
    });
    try {
      const result = evaluate(source, {
        variables: treeOf(watched),
        now: now(),
        seed,
        onVolatile: () => void causes.push(seed),
      });
      if (typeof result === 'string') onComputed?.(result, inputs);
      if (causes.length === 0) return result;
    } catch (error) {
      if (causes.length === 0) throw error;
    }
    return ifUnknown([source, ...causes].join());
  }
}

export function isUnresolved(error: unknown): boolean {
  return error instanceof BelayError && error.code === 'UnresolvedTag';
}

function namingExpression<T>(source: string, evaluate: () => T): T {
  try {
    return evaluate();
  } catch (error) {
    if (!(error instanceof BelayError) || error.object !== undefined) throw error;
    const { code, reason, remedy } = error;
    throw new BelayError(code, reason, { object: nameOf(source), remedy, cause: error });
  }
}

function nameOf(source: string): string {
  const line = source.trim().replace(/\s+/g, ' ');
  return `expression ${excerpt(line, 80)}`;
}

import { BelayError } from '@belay/core';
import { isReserved, substitute } from './tags.ts';

/** Text that the workflow's author wrote. Unlike a plain value, such as a step's output, its tags are filled. */
export interface Authored {
  readonly authored: string;
  /** Where it was written, if not in the scope that uses it. */
  readonly scope?: Scope;
}

export type Variables = (name: string) => string | Authored | undefined;

const deepestReference = 100;

/** The variables that one place in a workflow can see. An authored text is filled once per scope. */
export class Scope {
  readonly #variables: Variables;
  readonly #filled = new Map<string, string>();
  readonly #filling = new Set<string>();

  constructor(variables: Variables) {
    this.#variables = variables;
  }

  /** A scope in which `variables` hide those of this one. */
  with(variables: Variables): Scope {
    return new Scope((name) => variables(name) ?? this.#variables(name));
  }

  /** A scope that turns to `variables` for the names that this one lacks. */
  orElse(variables: Variables): Scope {
    return new Scope((name) => this.#variables(name) ?? variables(name));
  }

  value(name: string): string | undefined {
    const found = this.#filled.get(name) ?? this.#variables(name);
    if (typeof found !== 'object') return found;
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
      const value = (found.scope ?? this).fill(found.authored);
      this.#filled.set(name, value);
      return value;
    } finally {
      this.#filling.delete(name);
    }
  }

  /** `text` with its tags replaced. A reserved tag without a value is an error. */
  fill(text: string): string {
    return substitute(text, (name) => {
      const value = this.value(name);
      if (value !== undefined || !isReserved(name)) return value;
      throw new BelayError('UnresolvedTag', `failed to resolve {{${name}}}`, {
        remedy: name.includes('.outputs.')
          ? 'Its step gave no such output; give the output a default.'
          : undefined,
      });
    });
  }
}

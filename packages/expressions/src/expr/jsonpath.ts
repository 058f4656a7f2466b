// The JSONPath of Argo's `jsonpath()`. Unlike kubectl's, its filters are whole conditions, and it gives values.
import { BelayError } from '@belay/core';
import { excerpt, failure } from '../errors.ts';
import type { EvalEnv } from './call.ts';
import { evaluate } from './interpreter.ts';
import { parse } from './parser.ts';
import { endOfString } from './tokens.ts';
import { Dict, type Value } from './values.ts';

interface Step {
  readonly text: string;
  /** Whether it names one place, so that the path gives a value and not a list. */
  readonly isSingle: boolean;
  readonly select: (value: Value) => Value[];
}

export function query(root: Value, path: string, env: EvalEnv): Value {
  let found = [root];
  let isSingle = true;
  for (const step of new PathReader(path, root, env).steps()) {
    isSingle &&= step.isSingle;
    found = found.flatMap((value) => {
      const selected = step.select(value);
      env.budget.spend(selected.length + 1);
      return selected;
    });
    if (isSingle && found.length === 0)
      throw failure(`the JSON has nothing at ${excerpt(step.text)} of ${excerpt(path)}`);
  }
  return isSingle ? (found[0] ?? null) : found;
}

class PathReader {
  readonly #path: string;
  readonly #root: Value;
  readonly #env: EvalEnv;

  constructor(path: string, root: Value, env: EvalEnv) {
    this.#path = path.trim();
    this.#root = root;
    this.#env = env;
  }

  *steps(): Generator<Step> {
    if (!/^[$@]/.test(this.#path)) throw this.#invalid(this.#path, "Start it with '$'.");
    for (let rest = this.#path.slice(1); rest !== '';) {
      const descends = rest.startsWith('..');
      if (descends) yield { text: '..', isSingle: false, select: (value) => this.#descendants(value) };
      rest = rest.replace(/^\.\.?(?=\[)|^\.(?=\.)/, '');
      const text = rest.startsWith('[') ? rest.slice(0, endOfBracket(rest)) : /^\.[^.[]+/.exec(rest)?.[0];
      if (!text) throw this.#invalid(rest);
      yield text.startsWith('[') ? this.#bracket(text) : this.#field(text);
      rest = rest.slice(text.length);
    }
  }

  #field(text: string): Step {
    const name = text.slice(1);
    if (name === '*') return { text, isSingle: false, select: (value) => this.#children(value) };
    const select = (value: Value): Value[] =>
      name === 'length' && Array.isArray(value) ? [BigInt(value.length)] : childAt(value, name);
    return { text, isSingle: true, select };
  }

  #bracket(text: string): Step {
    const inner = text.slice(1, -1).trim();
    if (inner === '*') return this.#field('.*');
    if (inner.startsWith('?')) {
      const holds = this.#filter(inner.slice(1));
      return { text, isSingle: false, select: (value) => this.#children(value).filter(holds) };
    }
    const range = /^(-?\d+)?:(-?\d+)?(?::([1-9]\d*)?)?$/.exec(inner.replaceAll(' ', ''));
    if (range) {
      const [from, to, stride = 1] = [range[1], range[2], range[3]].map((bound) =>
        bound === undefined ? undefined : Number(bound),
      );
      const select = (value: Value): Value[] =>
        Array.isArray(value) ? value.slice(from, to).filter((_, index) => index % stride === 0) : [];
      return { text, isSingle: false, select };
    }
    const keys = this.#compile(text)(null);
    if (!Array.isArray(keys)) throw this.#invalid(text);
    const select = (value: Value): Value[] => {
      this.#env.budget.spend(keys.length);
      return keys.flatMap((key) => childAt(value, key));
    };
    return { text, isSingle: keys.length === 1, select };
  }

  /** An item that lacks what the condition reads does not match. */
  #filter(source: string): (item: Value) => boolean {
    const condition = this.#compile(source);
    return (item) => {
      try {
        return (condition(item) ?? false) !== false;
      } catch (error) {
        if (error instanceof BelayError && error.code === 'EvaluationFailed') return false;
        throw error;
      }
    };
  }

  #compile(source: string): (item: Value) => Value {
    try {
      const node = parse(source, { functions: new Map(), locals: ['@', '$', 'null'] });
      const frame = { env: this.#env, variables: Dict.of([]) };
      return (item) =>
        evaluate(node, {
          ...frame,
          local: (name) => (name === '@' ? item : name === '$' ? this.#root : null),
        });
    } catch {
      throw this.#invalid(source);
    }
  }

  #children(value: Value): Value[] {
    if (value instanceof Dict) return value.entries(this.#env.budget).map(([, child]) => child);
    return Array.isArray(value) ? value : [];
  }

  #descendants(value: Value): Value[] {
    this.#env.budget.spend(1);
    return [value, ...this.#children(value).flatMap((child) => this.#descendants(child))];
  }

  #invalid(part: string, remedy?: string): BelayError {
    return failure(`the JSONPath ${excerpt(this.#path)} cannot be read at ${excerpt(part)}`, remedy);
  }
}

function childAt(value: Value, key: Value): Value[] {
  const child =
    value instanceof Dict && typeof key === 'string'
      ? value.get(key)
      : Array.isArray(value) && typeof key === 'bigint'
        ? value.at(Number(key))
        : undefined;
  return child === undefined ? [] : [child];
}

/** The length of the bracket that `text` starts with, or 0 if it is not closed. */
function endOfBracket(text: string): number {
  let depth = 0;
  for (let offset = 0; offset >= 0 && offset < text.length;) {
    const character = text.charAt(offset);
    if (character === '[') depth++;
    if (character === ']' && --depth === 0) return offset + 1;
    offset = `"'`.includes(character) ? endOfString(text, offset) : offset + 1;
  }
  return 0;
}

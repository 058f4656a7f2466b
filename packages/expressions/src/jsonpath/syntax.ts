// The JSONPath of Argo's `jsonpath()`. Unlike kubectl's, its filters are whole conditions, and it gives values.
import { BelayError, limits } from '@belay/core';
import type { Budget } from '../budget.ts';
import { excerpt, failure } from '../errors.ts';

export interface Path {
  readonly isRelative: boolean;
  readonly steps: readonly Step[];
}

export type Step = { readonly text: string } & (
  | { readonly kind: 'all' | 'descendants' | 'length' }
  | { readonly kind: 'child'; readonly key: Key }
  | { readonly kind: 'union'; readonly keys: readonly Key[] }
  /** Its start, end and stride. */
  | { readonly kind: 'range'; readonly bounds: readonly (Key | undefined)[] }
  | { readonly kind: 'filter'; readonly condition: Script }
);

/** A name, an index, or a script in parentheses that gives one. */
export type Key = string | number | Script;

export type Script =
  | { readonly kind: 'path'; readonly path: Path }
  | { readonly kind: 'literal'; readonly text: string }
  | { readonly kind: 'not'; readonly operand: Script }
  | { readonly kind: 'binary'; readonly operator: string; readonly left: Script; readonly right: Script };

const longestPath = 10_000;

/** Loosest first. Each is a level of its own, and groups to the right. */
const operators = '||,&&,==,!=,<=,>=,<,>,=~,!,+,-,**,*,/,%, not in , in '.split(',');

export function parsePath(source: string, budget: Budget): Path {
  if (source.length > longestPath)
    throw new BelayError('LimitExceeded', `a JSONPath is longer than ${longestPath} characters`);
  return new Parser(source, budget).path(source.trim(), 0);
}

class Parser {
  readonly #source: string;
  readonly #budget: Budget;
  /** Of the path and all those in its scripts, since following a step takes a level of the stack. */
  #stepCount = 0;

  constructor(source: string, budget: Budget) {
    this.#source = source;
    this.#budget = budget;
  }

  path(text: string, depth: number): Path {
    if (!/^[$@]/.test(text)) throw this.#invalid(text, "Start it with '$'.");
    const steps: Step[] = [];
    const outline = this.#outline(text);
    const step = /\.\.(?:(?![[.])|(?=\[)|$)|\.?\[ *\]|\.?[^.[]+/y;
    for (let offset = 1; offset < text.length; offset = step.lastIndex) {
      step.lastIndex = offset;
      const isBare = text[offset] !== '.' && text[offset] !== '[' && steps.at(-1)?.kind !== 'descendants';
      if (isBare || !step.test(outline) || ++this.#stepCount > limits.depth)
        throw this.#invalid(text.slice(offset));
      steps.push(this.#step(text.slice(offset, step.lastIndex), depth));
    }
    return { isRelative: text.startsWith('@'), steps };
  }

  #step(text: string, depth: number): Step {
    if (text === '..') return { text, kind: 'descendants' };
    const name = text.replace(/^\./, '').trim();
    const inner = name.startsWith('[') ? name.slice(1, -1).trim() : undefined;
    if ((inner ?? name) === '*') return { text, kind: 'all' };
    if (inner === undefined)
      return name === 'length' ? { text, kind: 'length' } : { text, kind: 'child', key: name };
    if (inner.startsWith('?'))
      return { text, kind: 'filter', condition: this.#script(inner.slice(1), depth) };
    const bounds = this.#split(inner, ':');
    if (bounds.length > 3) throw this.#invalid(text);
    if (bounds.length > 1)
      return {
        text,
        kind: 'range',
        bounds: bounds.map((each) => (each ? this.#key(each, depth) : undefined)),
      };
    const keys = this.#split(inner, ',').map((each) => this.#key(each, depth));
    return keys.length > 1 ? { text, kind: 'union', keys } : { text, kind: 'child', key: keys[0] ?? '' };
  }

  #key(text: string, depth: number): Key {
    if (/^[+-]?\d+$/.test(text)) return Number(text);
    if (/^(["']).*\1$/s.test(text)) return text.slice(1, -1).replaceAll(`\\${text[0]}`, text.charAt(0));
    if (text.startsWith('(')) return this.#script(text, depth);
    throw this.#invalid(`[${text}]`, 'Put a name in quotes.');
  }

  #script(padded: string, outer: number): Script {
    const [text, depth] = [padded.trim(), this.#budget.descend(outer)];
    if (text === '') throw this.#invalid(padded);
    const outline = this.#outline(text);
    if (/^\( *\)$/.test(outline)) return this.#script(text.slice(1, -1), depth);
    for (const operator of operators) {
      const at = outline.indexOf(operator);
      const rest = text.slice(at + operator.length);
      if (at < 0 || rest === '' || (at === 0) !== (operator === '!')) continue;
      const right = this.#script(rest, depth);
      return at === 0
        ? { kind: 'not', operand: right }
        : { kind: 'binary', operator: operator.trim(), left: this.#script(text.slice(0, at), depth), right };
    }
    return /^[$@]/.test(text) ? { kind: 'path', path: this.path(text, depth) } : { kind: 'literal', text };
  }

  #split(text: string, separator: string): string[] {
    let end = -1;
    return this.#outline(text)
      .split(separator)
      .map(({ length }) => text.slice(end + 1, (end += length + 1)).trim());
  }

  /** The text with spaces for all that is inside quotes and brackets. */
  #outline(text: string): string {
    this.#budget.spend(text.length);
    let depth = 0;
    const unquoted = text.replace(/'(?:\\.|[^\\'])*'?|"(?:\\.|[^\\"])*"?/gs, ({ length }) =>
      '_'.repeat(length),
    );
    return unquoted.replace(/[^]/g, (character) => {
      if (character === ')' || character === ']') depth--;
      const shown = depth > 0 ? ' ' : character;
      if (character === '(' || character === '[') depth++;
      return shown;
    });
  }

  #invalid(part: string, remedy?: string): BelayError {
    return failure(`the JSONPath ${excerpt(this.#source)} cannot be read at ${excerpt(part)}`, remedy);
  }
}

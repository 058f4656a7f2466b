// The language of `when` is that of Go's govaluate, in which Argo makes every bare word a string.
import { BelayError, limits } from '@belay/core';
import { Budget } from '../budget.ts';
import { excerpt, failure, syntaxError } from '../errors.ts';
import { describe, operate, operateOnOne, type Result } from './operators.ts';
import { quotingRemedy, tokensOf, type Token } from './tokens.ts';

type Term = () => Result;

/** Operators by precedence, lowest first. */
const levels = [
  ['?', ':', '??'],
  ['||'],
  ['&&'],
  ['==', '!=', '<', '<=', '>', '>=', '=~', '!~', 'in'],
  ['&', '|', '^'],
  ['<<', '>>'],
  ['+', '-'],
  ['*', '/', '%'],
  ['**'],
];

const longest = 2 ** 20;

/** Whether a `when` whose tags are filled holds. An empty one does. */
export function evaluateWhen(source: string): boolean {
  if (source === '') return true;
  if (source.length > longest) throw new BelayError('LimitExceeded', 'a when is longer than 1 MiB');
  try {
    const result = new Parser(source).all()();
    if (typeof result === 'boolean') return result;
    throw failure(`it gives ${describe(result)}, not true or false`);
  } catch (error) {
    throw BelayError.from(error).about(`when ${excerpt(source.trim())}`);
  }
}

class Parser {
  readonly #source: string;
  readonly #tokens: readonly Token[];
  readonly #budget = new Budget();
  #index = 0;
  #depth = 0;

  constructor(source: string) {
    this.#source = source;
    this.#tokens = tokensOf(source);
  }

  all(): Term {
    const term = this.#chain(0);
    if (this.#index < this.#tokens.length) throw this.#unexpected();
    return term;
  }

  #chain(level: number): Term {
    const operators = levels[level];
    if (operators === undefined) return this.#operand();
    const first = this.#chain(level + 1);
    const rest: [string, Term][] = [];
    for (let operator; (operator = this.#accept(operators));) rest.push([operator, this.#chain(level + 1)]);
    if (rest.length === 0) return first;
    return () =>
      rest.reduce((left, [operator, right]) => operate(operator, left, right, this.#budget), first());
  }

  #operand(): Term {
    const value = this.#tokens[this.#index]?.value;
    if (value !== undefined) {
      this.#index++;
      return () => value;
    }
    const opening = this.#accept(['(', '!', '-', '~']);
    if (opening === undefined) throw this.#unexpected();
    if (++this.#depth > limits.depth)
      throw syntaxError(this.#source, 0, `it is nested more than ${limits.depth} deep`);
    const inner = opening === '(' ? this.#group() : this.#operand();
    this.#depth--;
    return opening === '(' ? inner : () => operateOnOne(opening, inner());
  }

  #group(): Term {
    const first = this.#chain(0);
    const items = [first];
    while (this.#accept([','])) items.push(this.#chain(0));
    if (!this.#accept([')'])) throw this.#unexpected();
    return items.length === 1 ? first : () => items.map((item) => item());
  }

  #accept(texts: readonly string[]): string | undefined {
    const token = this.#tokens[this.#index];
    if (token === undefined || !texts.includes(token.text)) return undefined;
    this.#index++;
    return token.text;
  }

  #unexpected(): BelayError {
    const token = this.#tokens[this.#index];
    const remedy =
      token && /^(and|or)$/i.test(token.text) ? "Join conditions with '&&' and '||'." : quotingRemedy;
    const reason = `unexpected ${token ? excerpt(token.text) : 'end'}`;
    return syntaxError(this.#source, token?.offset ?? this.#source.length, reason, remedy);
  }
}

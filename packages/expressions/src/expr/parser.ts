import { didYouMean, limits, type BelayError } from '@belay/core';
import { excerpt, syntaxError } from '../errors.ts';
import type { Builtin } from './call.ts';
import { nil, operandsOf, type Node } from './syntax.ts';
import { tokensOf, type Token } from './tokens.ts';

export interface Dialect {
  /** A method is listed with its dot, as `.Year`. */
  readonly functions: ReadonlyMap<string, Builtin>;
  /** Functions that are known and not offered, each with what to do instead. */
  readonly refusedFunctions: ReadonlyMap<string, string>;
}

const negatable = ['in', 'matches', 'contains', 'startsWith', 'endsWith'];
const orderings = ['<', '<=', '>', '>='];
const constants = new Map(Object.entries({ true: true, false: false, nil: null }));
const synonyms = new Map(Object.entries({ or: '||', and: '&&', not: '!', '^': '**' }));

/** Operators by precedence, lowest first. */
const levels = [
  ['||'],
  ['&&'],
  ['==', '!=', ...orderings, ...negatable],
  ['..'],
  ['+', '-'],
  ['!'],
  ['*', '/', '%'],
  ['sign'],
  ['**'],
  ['??'],
];
const levelOf = (operator: string): number => levels.findIndex((level) => level.includes(operator));

export function parse(source: string, dialect: Dialect): Node {
  return new Parser(source, dialect).all();
}

class Parser {
  readonly #source: string;
  readonly #dialect: Dialect;
  readonly #locals: string[] = [];
  readonly #tokens: readonly Token[];
  readonly #end: Token;
  #index = 0;
  #depth = 0;

  constructor(source: string, dialect: Dialect) {
    this.#source = source;
    this.#dialect = dialect;
    this.#tokens = tokensOf(source);
    this.#end = { kind: 'end', text: '', offset: source.trimEnd().length };
  }

  all(): Node {
    const root = this.#statements();
    if (this.#peek() !== this.#end) throw this.#unexpected();
    // A long chain of operators is parsed in a loop, but evaluated by recursion.
    let level: readonly Node[] = [root];
    for (let depth = 0; level.length > 0; depth++) {
      if (depth > limits.depth) throw this.#tooDeep();
      level = [...new Set(level.flatMap(operandsOf))];
    }
    return root;
  }

  /** `a; b` has the value of `b`. */
  #statements(): Node {
    const first = this.#expression();
    if (!this.#accept(';') || this.#peek() === this.#end) return first;
    return { kind: 'let', name: '', operands: [first, this.#nested(() => this.#statements())] };
  }

  #expression(): Node {
    return this.#nested(() => {
      if (this.#peek().text === 'let' && this.#peek(1).kind === 'name') return this.#let();
      let node = this.#binary(0);
      while (this.#accept('|'))
        node = this.#binary(0, this.#postfix(this.#call(this.#functionName(), [node])));
      if (!this.#accept('?')) return node;
      const then = this.#peek().text === ':' ? node : this.#expression();
      this.#expect(':');
      return { kind: 'choice', operands: [node, then, this.#expression()] };
    });
  }

  #let(): Node {
    this.#next();
    const { text: name } = this.#next();
    this.#expect('=');
    const value = this.#expression();
    this.#expect(';');
    return { kind: 'let', name, operands: [value, this.#within([name], () => this.#statements())] };
  }

  #binary(min: number, first: Node = this.#unary()): Node {
    let left = first;
    /** The right side of an ordering just read, which the next compares too: `1 < x < 3`. */
    let middle: Node | undefined;
    for (;;) {
      const isNegated = this.#peek().text === 'not' && negatable.includes(this.#peek(1).text);
      const { text } = this.#peek(isNegated ? 1 : 0);
      const operator = synonyms.get(text) ?? text;
      const level = operator === '!' || operator === 'sign' ? -1 : levelOf(operator);
      if (level < min) return left;
      this.#index += isNegated ? 2 : 1;
      const right = this.#nested(() =>
        this.#binary(operator === '**' || operator === '??' ? level : level + 1),
      );
      const isOrdering = orderings.includes(operator);
      left =
        isOrdering && middle
          ? binaryNode('&&', left, binaryNode(operator, middle, right))
          : binaryNode(operator, left, right);
      middle = isOrdering ? right : undefined;
      if (isNegated) left = { kind: 'unary', operator: '!', operands: [left] };
    }
  }

  #unary(): Node {
    const { text } = this.#peek();
    if (!['!', 'not', '-', '+'].includes(text)) return this.#postfix(this.#primary());
    this.#next();
    const operator = synonyms.get(text) ?? text;
    const operand = this.#nested(() => this.#binary(levelOf(operator === '!' ? '!' : 'sign')));
    return { kind: 'unary', operator, operands: [operand] };
  }

  #primary(): Node {
    const token = this.#peek();
    if (token.kind === 'name') return this.#named();
    if (token.text === '.' && this.#locals.includes('#')) return { kind: 'local', name: '#' };
    if (token.kind !== 'literal' && !['(', '[', '{', ...this.#locals].includes(token.text))
      throw this.#unexpected();
    this.#next();
    if (token.kind === 'literal') return { kind: 'literal', value: token.value };
    if (token.text === '[') return { kind: 'list', operands: this.#sequence(']', () => this.#expression()) };
    if (token.text === '{') return { kind: 'map', operands: this.#sequence('}', () => this.#pair()).flat() };
    return token.text === '(' ? this.#closedBy(')') : { kind: 'local', name: token.text };
  }

  #named(): Node {
    const { text: name } = this.#peek();
    if (name === 'if') return this.#if();
    if (name === 'sprig' || this.#peek(1).text === '(') return this.#call(this.#functionName(), []);
    this.#next();
    const value = constants.get(name);
    if (value !== undefined) return { kind: 'literal', value };
    return { kind: this.#locals.includes(name) ? 'local' : 'variable', name };
  }

  #if(): Node {
    const block = (): Node => {
      this.#expect('{');
      return this.#closedBy('}');
    };
    this.#next();
    const condition = this.#expression();
    const then = block();
    this.#expect('else');
    const otherwise = this.#peek().text === 'if' ? this.#nested(() => this.#if()) : block();
    return { kind: 'choice', operands: [condition, then, otherwise] };
  }

  #pair(): [Node, Node] {
    const key: Node =
      this.#peek().kind === 'name' ? { kind: 'literal', value: this.#next().text } : this.#primary();
    this.#expect(':');
    return [key, this.#expression()];
  }

  #postfix(first: Node): Node {
    let node = first;
    let isGuarded = false;
    for (;;) {
      const isOptional = this.#accept('?.');
      isGuarded ||= isOptional;
      if (this.#accept('[')) node = this.#subscript(node, isOptional);
      else if (isOptional || this.#accept('.')) node = this.#field(node, isOptional);
      else return isGuarded ? { kind: 'guarded', operands: [node] } : node;
    }
  }

  #field(of: Node, isOptional: boolean): Node {
    const name = this.#name();
    if (this.#peek().text === '(') return this.#call({ ...name, text: `.${name.text}` }, [of]);
    return { kind: 'member', isOptional, operands: [of, { kind: 'literal', value: name.text }] };
  }

  #subscript(of: Node, isOptional: boolean): Node {
    const from = this.#peek().text === ':' ? nil : this.#expression();
    const to = this.#accept(':') ? (this.#peek().text === ']' ? nil : this.#expression()) : undefined;
    this.#expect(']');
    return to
      ? { kind: 'slice', operands: [of, from, to] }
      : { kind: 'member', isOptional, operands: [of, from] };
  }

  #functionName(): Token {
    const first = this.#name();
    if (first.text !== 'sprig') return first;
    this.#expect('.');
    return { ...first, text: `sprig.${this.#name().text}` };
  }

  #call({ text: name, offset }: Token, given: readonly Node[]): Node {
    const { functions, refusedFunctions } = this.#dialect;
    const instead = refusedFunctions.get(name);
    if (instead) throw syntaxError(this.#source, offset, `${name}() is not supported by Belay`, instead);
    const builtin = functions.get(name);
    if (builtin === undefined) {
      const remedy = didYouMean(name, functions.keys());
      throw syntaxError(this.#source, offset, `unknown function ${excerpt(name)}`, remedy);
    }
    this.#expect('(');
    let count = given.length;
    const argument = (): Node =>
      count++ === 1 && builtin.hasPredicate ? this.#predicate() : this.#expression();
    const operands = [...given, ...this.#sequence(')', argument)];
    if (count >= builtin.min && count <= builtin.max) return { kind: 'call', name, builtin, operands };
    const [min, max, actual] = [builtin.min, builtin.max, count].map((n) =>
      name.startsWith('.') ? n - 1 : n,
    );
    const wanted = min === max ? min : max === Infinity ? `at least ${min}` : `${min} to ${max}`;
    const reason = `${name}() takes ${wanted} argument${max === 1 ? '' : 's'}, not ${actual}`;
    throw syntaxError(this.#source, offset, reason);
  }

  #predicate(): Node {
    return this.#within(['#', '#index', '#acc'], () =>
      this.#accept('{') ? this.#closedBy('}') : this.#expression(),
    );
  }

  #sequence<T>(close: string, item: () => T): T[] {
    const items: T[] = [];
    while (!this.#accept(close)) {
      items.push(this.#nested(item));
      if (this.#peek().text !== close && !this.#accept(',')) throw this.#unexpected(`',' or '${close}'`);
    }
    return items;
  }

  #closedBy(close: string): Node {
    const node = this.#statements();
    this.#expect(close);
    return node;
  }

  #within(locals: readonly string[], read: () => Node): Node {
    this.#locals.push(...locals);
    const node = read();
    this.#locals.length -= locals.length;
    return node;
  }

  #nested<T>(read: () => T): T {
    if (++this.#depth > limits.depth) throw this.#tooDeep();
    const result = read();
    this.#depth--;
    return result;
  }

  #peek(ahead = 0): Token {
    return this.#tokens[this.#index + ahead] ?? this.#end;
  }

  #next(): Token {
    return this.#tokens[this.#index++] ?? this.#end;
  }

  #name(): Token {
    if (this.#peek().kind === 'name') return this.#next();
    throw this.#unexpected('a name');
  }

  #accept(text: string): boolean {
    const isThere = this.#peek().text === text;
    if (isThere) this.#index++;
    return isThere;
  }

  #expect(text: string): void {
    if (!this.#accept(text)) throw this.#unexpected(`'${text}'`);
  }

  #unexpected(wanted?: string): BelayError {
    const { kind, text, offset } = this.#peek();
    const found = kind === 'end' ? 'end of the expression' : excerpt(text);
    const reason = `unexpected ${found}${wanted ? `, where ${wanted} belongs` : ''}`;
    return syntaxError(this.#source, offset, reason, text === '=' ? "Compare with '=='." : undefined);
  }

  #tooDeep(): BelayError {
    return syntaxError(this.#source, 0, `it is nested more than ${limits.depth} deep`);
  }
}

/** A variable that is tested for nil may be missing. */
function binaryNode(operator: string, left: Node, right: Node): Node {
  const isNil = (node: Node): boolean =>
    /^[=!]=$/.test(operator) && node.kind === 'literal' && node.value === null;
  const operands = [
    operator === '??' || isNil(right) ? guarded(left) : left,
    isNil(left) ? guarded(right) : right,
  ] as const;
  return { kind: 'binary', operator, operands };
}

function guarded(node: Node): Node {
  return node.kind === 'member' || node.kind === 'variable' ? { kind: 'guarded', operands: [node] } : node;
}

import type { Builtin } from './call.ts';

export type Node =
  | { readonly kind: 'literal'; readonly value: null | boolean | bigint | number | string }
  | { readonly kind: 'variable'; readonly name: string }
  /** A name from `let`, or `#`, `#index` or `#acc`. */
  | { readonly kind: 'local'; readonly name: string }
  | { readonly kind: 'let'; readonly name: string; readonly operands: readonly [value: Node, body: Node] }
  | { readonly kind: 'list'; readonly operands: readonly Node[] }
  /** Keys and values in turn. */
  | { readonly kind: 'map'; readonly operands: readonly Node[] }
  | { readonly kind: 'unary'; readonly operator: string; readonly operands: readonly [Node] }
  | { readonly kind: 'binary'; readonly operator: string; readonly operands: readonly [Node, Node] }
  | { readonly kind: 'choice'; readonly operands: readonly [condition: Node, then: Node, otherwise: Node] }
  | {
      readonly kind: 'member';
      readonly isOptional: boolean;
      readonly operands: readonly [of: Node, key: Node];
    }
  | { readonly kind: 'slice'; readonly operands: readonly [of: Node, from: Node, to: Node] }
  /** A chain of members that is nil when a link is missing. */
  | { readonly kind: 'guarded'; readonly operands: readonly [Node] }
  | {
      readonly kind: 'call';
      readonly name: string;
      readonly builtin: Builtin;
      readonly operands: readonly Node[];
    };

export const nil: Node = { kind: 'literal', value: null };

export function operandsOf(node: Node): readonly Node[] {
  return 'operands' in node ? node.operands : [];
}

export interface VariableUse {
  /** As far as its keys are written out. */
  readonly path: readonly string[];
  /** Whether the expression provides for its absence. */
  readonly guarded: boolean;
}

export function variablesOf(node: Node, guarded = false): VariableUse[] {
  const path = pathOf(node);
  if (path !== undefined) return path.length > 0 ? [{ path, guarded }] : [];
  const isChain = node.kind === 'guarded' || (guarded && node.kind === 'member');
  return operandsOf(node).flatMap((operand) => variablesOf(operand, isChain));
}

function pathOf(node: Node): string[] | undefined {
  if (node.kind === 'variable') return node.name === '$env' ? [] : [node.name];
  if (node.kind !== 'member') return undefined;
  const [of, key] = node.operands;
  if (key.kind !== 'literal' || typeof key.value !== 'string') return undefined;
  return pathOf(of)?.concat(key.value);
}

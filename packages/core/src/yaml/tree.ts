/** What may be written before any node. */
export interface Properties {
  anchor: string | undefined;
  tag: string | undefined;
}

interface NodeBase extends Properties {
  /** An offset into the text. */
  readonly start: number;
}

export interface ScalarNode extends NodeBase {
  readonly kind: 'plain' | 'quoted' | 'literal' | 'folded';
  readonly text: string;
}

export interface AliasNode extends NodeBase {
  readonly kind: 'alias';
  readonly name: string;
}

export interface ListNode extends NodeBase {
  readonly kind: 'list';
  readonly items: YamlNode[];
}

export interface Pair {
  readonly key: YamlNode;
  readonly value: YamlNode;
}

export interface MapNode extends NodeBase {
  readonly kind: 'map';
  readonly pairs: Pair[];
}

export type YamlNode = ScalarNode | AliasNode | ListNode | MapNode;

export function scalarNode(kind: ScalarNode['kind'], start: number, text: string): ScalarNode {
  return { kind, start, anchor: undefined, tag: undefined, text };
}

/** A value that is left out, which means null. */
export function emptyNode(start: number): ScalarNode {
  return scalarNode('plain', start, '');
}

export function listNode(start: number, items: YamlNode[]): ListNode {
  return { kind: 'list', start, anchor: undefined, tag: undefined, items };
}

export function mapNode(start: number, pairs: Pair[]): MapNode {
  return { kind: 'map', start, anchor: undefined, tag: undefined, pairs };
}

export function isMergeKey(node: YamlNode): boolean {
  return node.kind === 'plain' && node.text === '<<' && (node.tag === undefined || node.tag === '!!merge');
}

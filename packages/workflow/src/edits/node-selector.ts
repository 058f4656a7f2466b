import { didYouMean } from '@belay/core';
import type { NodeStatus } from '../status/types.ts';
import { usageError } from './stored.ts';

const fields = new Map(
  Object.entries<(node: NodeStatus) => string | undefined>({
    id: (node) => node.id,
    name: (node) => node.name,
    displayName: (node) => node.displayName,
    phase: (node) => node.phase,
    templateName: (node) => node.templateRef?.template ?? node.templateName,
    'templateRef.name': (node) => node.templateRef?.name,
    'templateRef.template': (node) => node.templateRef?.template,
  }),
);

/** A Kubernetes field selector over nodes, such as `displayName=approve,phase!=Failed`. */
export function nodeSelector(text: string): (node: NodeStatus) => boolean {
  const tests = (text.match(/(?:\\.|[^,\\])+/g) ?? []).map((term) => {
    const [, field = '', operator, escaped = ''] = /^([^!=]+)(!=|==?)(.*)$/s.exec(term) ?? [];
    if (operator === undefined) throw usageError(`'${term}' is not FIELD=VALUE or FIELD!=VALUE`);
    const [read, wanted] = [readerOf(field.trim()), escaped.replace(/\\(.)/g, '$1')];
    return (node: NodeStatus) => ((read(node) ?? '') === wanted) !== (operator === '!=');
  });
  return (node) => tests.every((test) => test(node));
}

function readerOf(field: string): (node: NodeStatus) => string | undefined {
  const parameter = /^inputs\.parameters\.(.+)\.value$/.exec(field)?.[1];
  if (parameter !== undefined)
    return (node) => node.inputs?.parameters?.find(({ name }) => name === parameter)?.value;
  const read = fields.get(field);
  if (read !== undefined) return read;
  throw usageError(`nodes cannot be selected by '${field}'`, didYouMean(field, fields.keys()));
}

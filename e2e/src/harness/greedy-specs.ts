// Workflows that are within every limit on their size, and would take all of a controller that let them.
import type { JsonObject } from '@belay/core';

export function loopOf(count: number, leaf: JsonObject, call: JsonObject = {}): JsonObject {
  const step = { name: 'each', template: 'leaf', withSequence: { count: String(count) }, ...call };
  return {
    entrypoint: 'main',
    templates: [
      { name: 'main', steps: [[step]] },
      { name: 'leaf', ...leaf },
    ],
  };
}

const withItem = { arguments: { parameters: [{ name: 'item', value: '{{item}}' }] } };
const itemInput = { name: 'item' };
const noWait = { suspend: { duration: '0s' } };

function creating(data: string, flags: readonly string[]): JsonObject {
  const metadata = "{name: '{{workflow.name}}-{{inputs.parameters.item}}'}";
  const manifest = `{apiVersion: v1, kind: ConfigMap, metadata: ${metadata}, data: {text: '${data}'}}`;
  return { inputs: { parameters: [itemInput] }, resource: { action: 'create', flags: [...flags], manifest } };
}

const missingKey = { configMapKeyRef: { name: 'item-{{inputs.parameters.item}}', key: 'key' }, default: '' };
const inner = { name: 'each', inline: { suspend: { duration: '4s' } }, withSequence: { count: '1000' } };

export const greedySpecs: Readonly<Record<string, JsonObject>> = {
  'loops nested 1,000 by 1,000': loopOf(1000, { steps: [[inner]] }),
  'a 200 kB manifest in a loop of 10,000': {
    ...loopOf(10_000, creating('{{workflow.parameters.text}}', ['--dry-run=client']), withItem),
    arguments: { parameters: [{ name: 'text', value: "{{=repeat('0123456789', 20000)}}" }] },
  },
  'a `when` that searches 60,000 items, 1,000 times': {
    ...loopOf(1000, noWait, { when: '{{=string(item) not in fromJSON(workflow.parameters.done)}}' }),
    arguments: {
      parameters: [{ name: 'done', value: JSON.stringify([...Array(60_000).keys()].map(String)) }],
    },
  },
  'a fan-out of 5,000 requests': loopOf(5000, creating('', ['--dry-run=server']), withItem),
  'a loop that reads 2,000 ConfigMaps': loopOf(
    2000,
    { ...noWait, inputs: { parameters: [itemInput, { name: 'read', valueFrom: missingKey }] } },
    withItem,
  ),
};

import { variablesFrom, type Variables } from '@belay/expressions';
import type { NodeStatus } from '../../status/types.ts';
import type { NodeTree } from '../nodes/node-tree.ts';

/** `retries`, and `lastRetry.*` for the attempt `last`. */
export function retryVariables(nodes: NodeTree, number: number, last: NodeStatus | undefined): Variables {
  const took = last ? nodes.timeOf(last, 'finishedAt') - nodes.timeOf(last, 'startedAt') : 0;
  return variablesFrom([
    ['retries', String(number)],
    ['lastRetry.exitCode', last ? (last.outputs?.exitCode ?? '-1') : '0'],
    ['lastRetry.status', last?.phase ?? ''],
    ['lastRetry.message', last?.message ?? ''],
    ['lastRetry.duration', String(Math.floor(took / 1000))],
  ]);
}

/** The variables inside one attempt under the Retry node `name`. */
export function attemptVariables(nodes: NodeTree, name: string, number: number): Variables {
  const variables = retryVariables(nodes, number, nodes.named(`${name}(${number - 1})`));
  return (variable) => (variable === 'node.name' ? name : variables(variable));
}

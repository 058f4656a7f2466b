import { objectAt, statusOf, type JsonObject } from '@belay/core';
import { archivingLabel, completedLabel } from '../names.ts';
import { timestamp } from '../status/timestamp.ts';
import { isFailure, isFinished, type NodeStatus, type WorkflowStatus } from '../status/types.ts';
import { nodeSelector } from './node-selector.ts';
import { withParameters } from './parameters.ts';
import { byId, nodesIn, usageError, withFields } from './stored.ts';

export interface RetryOptions {
  /** Whether the nodes that `nodeFieldSelector` names run again even though they succeeded. */
  readonly restartSuccessful?: boolean | undefined;
  readonly nodeFieldSelector?: string | undefined;
  /** Each as `name=value`. */
  readonly parameters?: readonly string[] | undefined;
}

/** Sets a workflow to run again from where it failed. The pods of the `dropped` nodes must be deleted first. */
export function retried(
  workflow: JsonObject,
  options: RetryOptions,
  now: number,
): { workflow: JsonObject; dropped: NodeStatus[] } {
  const { restartSuccessful, nodeFieldSelector, parameters = [] } = options;
  const phase = statusOf(workflow).phase;
  if (nodeFieldSelector && !restartSuccessful)
    throw usageError('nodeFieldSelector has no effect without restartSuccessful');
  if (phase === 'Succeeded' && !nodeFieldSelector)
    throw usageError(
      'To retry a succeeded workflow, set the options restartSuccessful and nodeFieldSelector',
    );
  if (phase !== 'Succeeded' && phase !== 'Failed' && phase !== 'Error')
    throw usageError(`Cannot retry a workflow in phase ${phase || 'Pending'}`);
  const nodes = nodesIn(workflow);
  const chosen = nodeFieldSelector ? nodes.filter(nodeSelector(nodeFieldSelector)) : [];
  if (nodeFieldSelector && chosen.length === 0) throw usageError(`no node matches ${nodeFieldSelector}`);

  const { kept, dropped } = resetForRetry(nodes, chosen);
  const reset = withFields(withParameters(workflow, parameters), {
    metadata: {
      labels: {
        ...objectAt(workflow, 'metadata', 'labels'),
        [completedLabel]: undefined,
        [archivingLabel]: undefined,
      },
    },
    spec: { shutdown: undefined },
    status: {
      phase: undefined,
      message: undefined,
      startedAt: timestamp(now),
      finishedAt: undefined,
      conditions: [{ type: 'Completed', status: 'False' }],
      persistentVolumeClaims: undefined,
      nodes: byId(kept),
    },
  });
  return { workflow: reset, dropped };
}

/**
 * Argo's CLI takes the success of a hook for a sign that its owner's failure was tolerated, and leaves that step
 * Failed. For a status that a retry has just reset, this drops such steps too.
 */
export function withRetryCompleted(status: WorkflowStatus): WorkflowStatus {
  if ((status.phase ?? 'Pending') !== 'Pending' || status.nodes === undefined) return status;
  const nodes = Object.values(status.nodes);
  const tree = new NodeGraph(nodes);
  const tolerated = toleratedIn(nodes, tree);
  const overlooked = nodes.filter(
    (node) =>
      tree.hasFailedLast(node) &&
      !tree.isGroup(node) &&
      !tolerated.has(node) &&
      tree.after(node).some(({ nodeFlag }) => nodeFlag?.hooked) &&
      tree.enclosing(node).every((outer) => !isFinished(outer) || tree.hasFailedLast(outer)),
  );
  if (overlooked.length === 0) return status;
  const { kept } = resetForRetry(nodes, overlooked);
  return { ...status, nodes: Object.fromEntries(kept.map((node) => [node.id, node])) };
}

/**
 * Drops each failed step, and each chosen one, with all that follows it, and reopens what encloses them. A failure
 * that was tolerated stays: one that a later step succeeded after, or one in an attempt that another replaced.
 */
export function resetForRetry(
  nodes: readonly NodeStatus[],
  chosen: readonly NodeStatus[],
): { kept: NodeStatus[]; dropped: NodeStatus[] } {
  const tree = new NodeGraph(nodes);
  const tolerated = toleratedIn(nodes, tree);
  const failed = nodes.filter((node) =>
    [node, ...tree.enclosing(node)].every((each) => tree.hasFailedLast(each)),
  );
  // A container runs again only with its pod.
  const steps = failed.filter(
    (node) => !tree.isGroup(node) && node.type !== 'Container' && !tolerated.has(node),
  );
  // A step's retries start over with it.
  const lost = reach([...steps.filter((node) => !node.nodeFlag?.retried), ...chosen], (node) =>
    tree.after(node),
  );
  const holders = new Set(
    [...lost].flatMap((node) => tree.enclosing(node)).filter((node) => tree.isGroup(node)),
  );
  const reopened = new Set([...holders, ...failed.filter((node) => tree.isGroup(node))]);

  const isStale = (node: NodeStatus): boolean => {
    if (lost.has(node) || tree.enclosing(node).some((outer) => lost.has(outer))) return true;
    // The workflow's exit handler runs again, and so do the handlers of what has more to do.
    const owners = [node, ...tree.enclosing(node)].flatMap((each) =>
      each.nodeFlag?.hooked ? tree.enclosing(each).slice(-1) : [],
    );
    if (owners.some((owner) => holders.has(owner)) || tree.isOfWorkflowHandler(node)) return true;
    return (
      node.phase === 'Omitted' &&
      tree.enclosing(node).some((outer) => outer.id === node.boundaryID && reopened.has(outer))
    );
  };
  const dropped = nodes.filter(isStale);
  const gone = new Set(dropped.map(({ id }) => id));
  const open = {
    phase: 'Running',
    message: undefined,
    finishedAt: undefined,
    outputs: undefined,
    outboundNodes: undefined,
  } as const;
  const kept = nodes
    .filter(({ id }) => !gone.has(id))
    .map((node) => ({
      ...node,
      children: node.children?.filter((id) => !gone.has(id)),
      ...(reopened.has(node) && open),
    }));
  return { kept, dropped };
}

/** The nodes that a later step succeeded after. */
function toleratedIn(nodes: readonly NodeStatus[], tree: NodeGraph): Set<NodeStatus> {
  const succeeded = nodes.filter(
    (node) => node.phase === 'Succeeded' && node.type !== 'Container' && !tree.isHandler(node),
  );
  return reach(succeeded, (node) => tree.before(node));
}

function reach(
  from: readonly NodeStatus[],
  next: (node: NodeStatus) => readonly NodeStatus[],
): Set<NodeStatus> {
  const found = new Set(from);
  for (const node of found) for (const other of next(node)) found.add(other);
  return found;
}

class NodeGraph {
  readonly #byId: ReadonlyMap<string, NodeStatus>;
  readonly #before = new Map<NodeStatus, NodeStatus[]>();
  readonly #enclosing: ReadonlyMap<NodeStatus, NodeStatus[]>;
  readonly #root: string | undefined;

  constructor(nodes: readonly NodeStatus[]) {
    this.#byId = new Map(nodes.map((node) => [node.id, node]));
    this.#root = nodes.find(({ id, name }) => id === name)?.name;
    const byName = new Map(nodes.map((node) => [node.name, node]));
    const prefixesOf = ({ name }: NodeStatus): NodeStatus[] =>
      [...name.matchAll(/[.[(]/g)].flatMap(({ index }) => byName.get(name.slice(0, index)) ?? []);
    this.#enclosing = new Map(nodes.map((node) => [node, prefixesOf(node)]));
    for (const node of nodes) this.#before.set(node, []);
    for (const node of nodes) for (const child of this.after(node)) this.#before.get(child)?.push(node);
  }

  after({ children = [] }: NodeStatus): NodeStatus[] {
    return children.flatMap((id) => this.#byId.get(id) ?? []);
  }

  before(node: NodeStatus): NodeStatus[] {
    return this.#before.get(node) ?? [];
  }

  /** The nodes that enclose it, outermost first. Their names are prefixes of its name. */
  enclosing(node: NodeStatus): NodeStatus[] {
    return this.#enclosing.get(node) ?? [];
  }

  /** Whether it holds steps, and so can be continued rather than run again. */
  isGroup(node: NodeStatus): boolean {
    if (node.type === 'Retry')
      return this.after(node).some(
        ({ type, nodeFlag }) => nodeFlag?.retried && (type === 'Steps' || type === 'DAG'),
      );
    return ['Steps', 'DAG', 'StepGroup', 'TaskGroup'].includes(node.type);
  }

  isHandler(node: NodeStatus): boolean {
    return [node, ...this.enclosing(node)].some(({ nodeFlag }) => nodeFlag?.hooked);
  }

  isOfWorkflowHandler({ name }: NodeStatus): boolean {
    return /^\.(onExit($|[.[(])|hooks\.)/.test(name.slice(this.#root?.length));
  }

  /** Whether it failed, and no other attempt came after it. */
  hasFailedLast(node: NodeStatus): boolean {
    if (!isFailure(node.phase)) return false;
    const attempts = node.nodeFlag?.retried
      ? this.before(node).flatMap((wrapper) => this.after(wrapper))
      : [];
    return (attempts.findLast(({ nodeFlag }) => nodeFlag?.retried) ?? node) === node;
  }
}

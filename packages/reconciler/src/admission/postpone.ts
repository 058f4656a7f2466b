// What `parallelism` and `namespaceParallelism` read from a Workflow, and write into one that has to wait. Pure.
import { objectAt, overlay, statusOf, valueAt, type JsonObject, type KubeObject } from '@belay/core';
import { argo, phaseLabel } from '@belay/workflow';
import type { Dependencies } from '../dependencies.ts';
import type { Candidate, ParallelismLimits } from './parallelism.ts';

/** On a namespace, it takes the place of `namespaceParallelism`. */
export const parallelismLabel = `${argo}/parallelism-limit`;

/** Argo's phrase, which scripts look for. */
const postponed = 'Workflow processing has been postponed because too many workflows are already running';

export function limitsOf({ config, namespaceLabels }: Dependencies): ParallelismLimits {
  const { parallelism, namespaceParallelism } = config();
  return {
    total: parallelism || Infinity,
    ofNamespace(namespace) {
      const own = namespaceLabels(namespace)?.[parallelismLabel] ?? '';
      return (/^\d+$/.test(own) ? Number(own) : namespaceParallelism) || Infinity;
    },
  };
}

export function candidateOf(object: KubeObject): Omit<Candidate, 'key' | 'onAdmitted'> {
  const { namespace = '', creationTimestamp } = object.metadata;
  const createdAt = creationTimestamp ?? '';
  const { phase } = statusOf(object);
  const priority = valueAt(object, 'spec', 'priority');
  const hasLocks = phase === 'Pending' && objectAt(object, 'status', 'synchronization') !== undefined;
  // A workflow that has been stopped runs only in order to end.
  const hasStarted = phase === 'Running' || hasLocks || Boolean(valueAt(object, 'spec', 'shutdown'));
  return { namespace, createdAt, priority: typeof priority === 'number' ? priority : 0, hasStarted };
}

/** Undefined if the object says so already. The locks of an earlier attempt are dropped, since it holds none. */
export function asPostponed(object: KubeObject): JsonObject | undefined {
  const { synchronization: _, ...status } = objectAt(object, 'status') ?? {};
  if (status.phase === 'Pending' && status.message === postponed) return undefined;
  const labelled = overlay(object, { metadata: { labels: { [phaseLabel]: 'Pending' } } });
  return { ...labelled, status: { ...status, phase: 'Pending', message: postponed } };
}

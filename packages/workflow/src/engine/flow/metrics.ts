// When a workflow's own `metrics` are measured, and which variables they see.
import { variablesFrom, type Scope, type Variables } from '@belay/expressions';
import { samplesOf } from '../../metrics/samples.ts';
import {
  isFinished,
  type NodeStatus,
  type ResourcesDuration,
  type WorkflowPhase,
} from '../../status/types.ts';
import type { RunState } from '../run-state.ts';
import type { ActiveTemplate } from './call.ts';

/** Call it when the node starts or resumes, for its realtime gauges, and once more when it has finished. */
export function measureNode(
  run: RunState,
  { template, node, scope }: Pick<ActiveTemplate, 'template' | 'node' | 'scope'>,
): void {
  const { nodes, outbox, globals } = run;
  const metrics = template.metrics?.prometheus ?? [];
  if (metrics.length === 0) return;
  const startedAt = nodes.timeOf(node, 'startedAt');
  const clocks = isFinished(node)
    ? undefined
    : new Map([
        ['duration', startedAt],
        ['workflow.duration', globals.startedAt],
      ]);
  const inScope = withVariables(scope, node, {
    status: node.phase,
    took: Math.max(nodes.timeOf(node, 'finishedAt') - startedAt, 0),
    used: node.resourcesDuration,
  });
  outbox.measure(node.id, samplesOf(metrics, inScope, clocks));
}

/** The same for the workflow. It has a `phase` once it has finished. */
export function measureWorkflow(run: RunState, phase?: WorkflowPhase): void {
  const { nodes, outbox, scheduler, globals, spec, metadata } = run;
  const metrics = spec.metrics?.prometheus ?? [];
  if (metrics.length === 0) return;
  const { startedAt } = globals;
  const clocks = phase
    ? undefined
    : new Map([
        ['duration', startedAt],
        ['workflow.duration', startedAt],
      ]);
  const [root, status] = [nodes.named(metadata.name ?? ''), phase ?? 'Running'];
  const inputs = (root?.inputs?.parameters ?? []).map(
    ({ name, value }) => [`inputs.parameters.${name}`, value] as const,
  );
  const scope = globals.scope.with(variablesFrom([['workflow.status', status], ...inputs]));
  const inScope = withVariables(scope, root, {
    status,
    took: scheduler.now - startedAt,
    used: nodes.resourcesDuration,
  });
  outbox.measure('', samplesOf(metrics, inScope, clocks));
}

interface Measured {
  readonly status: string;
  readonly took: number;
  readonly used: ResourcesDuration | undefined;
}

function withVariables(scope: Scope, node: NodeStatus | undefined, { status, took, used }: Measured): Scope {
  const { exitCode = '', result, parameters = [] } = node?.outputs ?? {};
  const own: Variables = variablesFrom([
    ['status', status],
    ['duration', (took / 1000).toFixed(6)],
    ['exitCode', exitCode],
    ...(result === undefined ? [] : [['outputs.result', result] as const]),
    ...parameters.map(({ name, value = '' }) => [`outputs.parameters.${name}`, value] as const),
    ...Object.entries({ cpu: 0, memory: 0, ...used }).map(
      ([name, seconds]) => [`resourcesDuration.${name}`, String(seconds)] as const,
    ),
  ]);
  return scope.with(own).orElse(variablesFrom([['retries', '0']]));
}

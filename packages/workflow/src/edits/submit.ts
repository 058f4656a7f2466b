import { entriesOf, listAt, metadataOf, objectAt, textAt, valueAt, type JsonObject } from '@belay/core';
import { cronStageLabel, workflowFor } from '../cron/runs.ts';
import { readCronSpec } from '../cron/spec.ts';
import { argo, argoVersion, templateLabel } from '../names.ts';
import { nodeHash } from '../status/node-id.ts';
import type { NodeStatus } from '../status/types.ts';
import { withParameters } from './parameters.ts';
import { resetForRetry } from './retry.ts';
import { byId, nodesIn, pairOf, usageError, withFields } from './stored.ts';

export interface SubmitOptions {
  readonly name?: string | undefined;
  readonly generateName?: string | undefined;
  readonly entryPoint?: string | undefined;
  readonly parameters?: readonly string[] | undefined;
  readonly serviceAccount?: string | undefined;
  readonly podPriorityClassName?: string | undefined;
  readonly priority?: number | undefined;
  /** As `a=1,b=2`. */
  readonly labels?: string | undefined;
  readonly annotations?: string | undefined;
  readonly ownerReference?: JsonObject | undefined;
}

const type = { apiVersion: argoVersion, kind: 'Workflow' };

/** What describes one run, and must not pass to another. */
const perRunMetadata =
  /^(workflows\.argoproj\.io\/(creator.*|actor.*|action|phase|completed|workflow-archiving-status)|belay\/(attempt|awaiting-approval|failure|clean-up-at|cron-run)|kubectl\.kubernetes\.io\/last-applied-configuration)$/;

/** A new Workflow from a WorkflowTemplate, a ClusterWorkflowTemplate or a CronWorkflow. */
export function submitted(source: JsonObject, now: number): JsonObject {
  const name = metadataOf(source).name;
  const generateName = `${name}-`;
  if (source.kind === 'CronWorkflow') {
    const { spec, problems } = readCronSpec(valueAt(source, 'spec') ?? {}, false);
    if (spec === undefined) throw usageError(`the CronWorkflow is invalid: ${problems[0]?.message}`);
    const run = workflowFor(source, spec, now);
    const labels = { ...objectAt(run, 'metadata', 'labels'), [cronStageLabel]: undefined };
    return withFields(run, { metadata: { name: undefined, generateName, labels } });
  }
  const clusterScope = source.kind === 'ClusterWorkflowTemplate' || undefined;
  const labels = { [templateLabel(clusterScope)]: name };
  return {
    ...type,
    metadata: { generateName, labels },
    spec: { workflowTemplateRef: { name, clusterScope } },
  };
}

export function withOptions(workflow: JsonObject, options: SubmitOptions): JsonObject {
  const { name, generateName, priority, podPriorityClassName, ownerReference } = options;
  const withGiven = (field: 'labels' | 'annotations'): JsonObject => ({
    ...objectAt(workflow, 'metadata', field),
    ...Object.fromEntries(options[field] ? options[field].split(',').map((text) => pairOf(text, field)) : []),
  });
  const given = (fields: JsonObject): JsonObject =>
    Object.fromEntries(entriesOf(fields).filter(([, value]) => value !== ''));
  const ownerReferences = ownerReference && [
    ...listAt(workflow, 'metadata', 'ownerReferences'),
    ownerReference,
  ];
  return withFields(withParameters(workflow, options.parameters ?? []), {
    metadata: given({
      name,
      generateName,
      ownerReferences,
      labels: withGiven('labels'),
      annotations: withGiven('annotations'),
    }),
    spec: given({
      entrypoint: options.entryPoint,
      serviceAccountName: options.serviceAccount,
      priority,
      podPriorityClassName,
    }),
  });
}

/** A copy to run anew. Given a `suffix` for its name, it starts with the results of the steps that succeeded. */
export function resubmitted(workflow: JsonObject, suffix?: string): JsonObject {
  const oldName = metadataOf(workflow).name ?? '';
  const generateName = metadataOf(workflow).generateName || `${oldName}-`;
  const inherited = (field: string): JsonObject =>
    Object.fromEntries(
      entriesOf(objectAt(workflow, 'metadata', field) ?? {}).filter(([key]) => !perRunMetadata.test(key)),
    );
  const metadata = {
    generateName,
    labels: { ...inherited('labels'), [`${argo}/resubmitted-from-workflow`]: oldName },
    annotations: inherited('annotations'),
    ownerReferences: metadataOf(workflow).ownerReferences,
  };
  const copy = { ...type, metadata, spec: { ...objectAt(workflow, 'spec'), shutdown: undefined } };
  if (suffix === undefined) return copy;
  const { phase, storedTemplates, storedWorkflowTemplateSpec, outputs } = objectAt(workflow, 'status') ?? {};
  if (phase !== 'Failed' && phase !== 'Error')
    throw usageError('workflow must be Failed/Error to resubmit in memoized mode');
  const name = generateName.slice(0, 63 - suffix.length) + suffix;
  const nodes = byId(renamed(reusedNodes(workflow), oldName, name));
  return withFields(copy, {
    metadata: { name },
    status: { nodes, storedTemplates, storedWorkflowTemplateSpec, outputs },
  });
}

/**
 * A step whose pod belongs to the original gets Argo's type for it, Skipped. Its phase stays Succeeded, so that
 * `depends` and `when` decide as they did. A step with hooks and a resource step keep their type, since the engine
 * neither runs the hooks of a skipped step nor undoes one.
 */
function reusedNodes(workflow: JsonObject): NodeStatus[] {
  const nodes = nodesIn(workflow);
  const templates = [
    ...listAt(workflow, 'spec', 'templates'),
    ...Object.values(objectAt(workflow, 'status', 'storedTemplates') ?? {}),
  ];
  const resources = new Set(
    templates.filter((each) => valueAt(each, 'resource')).map((each) => textAt(each, 'name')),
  );
  const isContainer = (node: NodeStatus): boolean => {
    const name = node.templateRef?.template ?? node.templateName;
    return node.type === 'Pod' && name !== undefined && !resources.has(name);
  };
  const hooks = new Set(nodes.filter(({ nodeFlag }) => nodeFlag?.hooked).map(({ id }) => id));
  const hooked = new Set(
    nodes.filter(({ children }) => children?.some((id) => hooks.has(id))).map(({ id }) => id),
  );
  return resetForRetry(nodes, []).kept.map((node) =>
    isContainer(node) && node.phase === 'Succeeded' && !hooked.has(node.id)
      ? { ...node, type: 'Skipped', message: `original pod: ${node.id}` }
      : node,
  );
}

function renamed(nodes: readonly NodeStatus[], from: string, to: string): NodeStatus[] {
  const nameOf = (name: string): string => to + name.slice(from.length);
  const taken = new Set<number>();
  const newId = (name: string): string => {
    let hash = nodeHash(name);
    while (taken.has(hash)) hash++;
    taken.add(hash);
    return name === to ? to : `${to}-${hash}`;
  };
  const ids = new Map(nodes.map(({ id, name }) => [id, newId(nameOf(name))]));
  const all = (old: readonly string[] | undefined): string[] | undefined =>
    old?.flatMap((id) => ids.get(id) ?? []);
  return nodes.map((node) => ({
    ...node,
    id: ids.get(node.id) ?? node.id,
    name: nameOf(node.name),
    displayName: node.displayName === node.name ? nameOf(node.name) : node.displayName,
    templateScope: node.templateScope === `local/${from}` ? `local/${to}` : node.templateScope,
    boundaryID: ids.get(node.boundaryID ?? ''),
    children: all(node.children),
    outboundNodes: all(node.outboundNodes),
  }));
}

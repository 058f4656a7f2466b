import { objectAt, overlay, textAt, type JsonObject, type KubeObject } from '@belay/core';
import { specOver } from '@belay/workflow';

/** `workflowDefaults` are applied to a workflow once, when it starts, and are stored with it. */
export function withDefaults(object: KubeObject, defaults: JsonObject | undefined): KubeObject {
  const spec = objectAt(object, 'spec');
  if (defaults === undefined || spec === undefined || textAt(object, 'status', 'startedAt')) return object;
  const { labels, annotations } = objectAt(defaults, 'metadata') ?? {};
  const own = object.metadata;
  return {
    ...object,
    metadata: {
      ...own,
      ...overlay({ labels, annotations }, { labels: own.labels, annotations: own.annotations }),
    },
    // A WorkflowTemplate overrides the defaults, so with one they are merged into the stored copy of its spec.
    spec: spec.workflowTemplateRef ? spec : specOver(objectAt(defaults, 'spec') ?? {}, spec),
  };
}

// `belay/cluster`, which sends a resource or Helm step to another cluster.
import { BelayError } from '@belay/core';
import type { Template } from './schema.ts';
import { annotationIn } from './settings.ts';

export const clusterAnnotation = 'belay/cluster';

/** The template's own annotation, as it is written. */
export function clusterNamedBy(template: Template): string | undefined {
  return annotationIn(template, clusterAnnotation);
}

/** Whether the template is a step that can act in another cluster. */
export function actsInCluster({ resource, plugin }: Template): boolean {
  return (resource ?? plugin) !== undefined;
}

/** Whether the template acts in a cluster, or hands one down to its steps. */
export function takesCluster(template: Template): boolean {
  return actsInCluster(template) || (template.steps ?? template.dag) !== undefined;
}

/** A kubeconfig context may have any name, so only a blank one is refused here. */
export function readClusterName(text: string): string {
  const name = text.trim();
  if (name !== '') return name;
  throw new BelayError('InvalidWorkflow', `${clusterAnnotation} is empty`, {
    remedy: "Name a cluster. For the workflow's own, leave the annotation out.",
  });
}

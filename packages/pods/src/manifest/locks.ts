// A pod names the locks that it runs under, since it may outlive its Workflow, whose status is the only other record.
import { annotationOf, listAt, textAt, tryParseJson, type JsonObject, type KubeObject } from '@belay/core';

/** The key of a label that marks such a pod, and of an annotation that lists the ids of its locks. */
export const locksKey = 'belay/locks';

export function locksMetadata(
  ids: readonly string[] | undefined,
): Record<'labels' | 'annotations', JsonObject> {
  return { labels: { [locksKey]: ids && 'held' }, annotations: { [locksKey]: ids && JSON.stringify(ids) } };
}

export function locksOfPod(pod: KubeObject): string[] {
  return listAt(tryParseJson(annotationOf(pod, locksKey) ?? '')).flatMap((id) => textAt(id) ?? []);
}

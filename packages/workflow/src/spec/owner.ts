import type { Json, JsonObject } from '@belay/core';
import { argoVersion, instanceLabel, workflowLabel } from '../names.ts';
import type { Workflow } from './schema.ts';

/** The label and the owner reference that tie an object to its workflow. Only a stored Workflow can be an owner. */
export function ownerMetadata(
  { metadata }: Pick<Workflow, 'metadata'>,
  isStored: boolean,
): { labels: JsonObject; ownerReferences: Json[] } {
  const { name, uid, labels } = metadata;
  const owner = { apiVersion: argoVersion, kind: 'Workflow', name, uid, controller: true };
  return {
    labels: { [workflowLabel]: name, [instanceLabel]: isStored ? labels?.[instanceLabel] : undefined },
    ownerReferences: isStored ? [owner] : [],
  };
}

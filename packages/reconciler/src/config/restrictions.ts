// Argo's `workflowRestrictions`. Its messages begin with Argo's phrases, which scripts look for.
import { metadataOf, objectAt, type JsonObject, type KubeObject } from '@belay/core';
import { givenFields } from '@belay/workflow';
import type { Config } from './config.ts';

/** Ends its workflow in Error. */
export class RestrictionViolated extends Error {}

/** What a workflow may set beside its `workflowTemplateRef`. None of these changes what a step may do. */
const overridable = new Set([
  'activeDeadlineSeconds',
  'archiveLogs',
  'arguments',
  'entrypoint',
  'metrics',
  'podGC',
  'priority',
  'shutdown',
  'suspend',
  'ttlStrategy',
  'volumeClaimGC',
  'workflowMetadata',
  'workflowTemplateRef',
]);

/** Under `Secure`, holds the UID and the generation of the WorkflowTemplate that the run began with. */
export const templateVersionAnnotation = 'belay/template-version';

export function assertAllowed(object: KubeObject, { workflowRestrictions }: Config): void {
  if (!workflowRestrictions?.templateReferencing) return;
  const fields = givenFields(objectAt(object, 'spec'));
  if (!fields.includes('workflowTemplateRef'))
    throw new RestrictionViolated(
      'workflows must use workflowTemplateRef to be executed when the controller is in reference mode. Put the templates in a WorkflowTemplate.',
    );
  const forbidden = fields.filter((field) => !overridable.has(field)).toSorted();
  if (forbidden.length > 0)
    throw new RestrictionViolated(
      `fields [${forbidden.join(' ')}] are not permitted when using workflowTemplateRef with templateReferencing restriction. Set them in the WorkflowTemplate.`,
    );
}

/**
 * A Workflow has no status subresource, so its creator can supply "stored" templates that no WorkflowTemplate has.
 * Under `Secure`, a retry also starts from the WorkflowTemplate as it is now.
 */
export function withoutUntrustedTemplates(object: KubeObject, { workflowRestrictions }: Config): KubeObject {
  const mode = workflowRestrictions?.templateReferencing;
  const status = objectAt(object, 'status');
  if (!mode || status === undefined) return object;
  const isUntrusted = object.metadata.generation === 1 || (mode === 'Secure' && status.phase !== 'Running');
  const { storedWorkflowTemplateSpec: _spec, storedTemplates: _templates, ...others } = status;
  const rest = object.metadata.generation === 1 ? { ...others, artifactRepositoryRef: undefined } : others;
  return isUntrusted ? { ...object, status: rest } : object;
}

export function templateVersionOf(template: JsonObject | undefined): string {
  const { uid, generation } = metadataOf(template);
  return `${uid}/${generation}`;
}

export function assertUnchanged(began: string, now: string): void {
  if (began === now) return;
  throw new RestrictionViolated(
    'WorkflowSpec may not change during execution when the controller is set `templateReferencing: Secure`. Its WorkflowTemplate was changed or deleted; retry or resubmit it.',
  );
}

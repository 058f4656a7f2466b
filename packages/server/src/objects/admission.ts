// Completes and validates an object before it is written.
import { describeProblem, isError, metadataOf, objectAt, type JsonObject, type Problem } from '@belay/core';
import { hasStatus } from '@belay/kube';
import {
  argoVersion,
  instanceLabel,
  lintDocument,
  readStoredStatus,
  readWorkflow,
  specOver,
  type TemplateFinder,
} from '@belay/workflow';
import { labelsOf } from '../auth/attribution.ts';
import { HttpError } from '../http/errors.ts';
import type { RequestContext } from '../http/request-context.ts';

/** Adds the apiVersion, the kind, the namespace, and labels for the instance id and the creator. */
export async function withServerMetadata(
  { namespace, settings, caller, signal }: RequestContext,
  given: JsonObject,
  kind = 'Workflow',
): Promise<JsonObject> {
  const own = metadataOf(given).namespace || namespace;
  if (kind !== 'ClusterWorkflowTemplate' && (own === undefined || own !== namespace))
    throw new HttpError(400, `the namespace in the path must be that of the ${kind}`);
  if ((given.kind || kind) !== kind) throw new HttpError(400, `this route takes only a ${kind}`);
  const labels = {
    ...objectAt(given, 'metadata', 'labels'),
    [instanceLabel]: settings.instanceId,
    ...labelsOf('creator', await caller.identity(signal)),
  };
  const metadata = { ...objectAt(given, 'metadata'), namespace, labels };
  return { ...given, apiVersion: given.apiVersion || argoVersion, kind, metadata };
}

/** Validates a workflow as the controller will, but reads its templates with the caller's rights. */
export function checkWorkflow(
  context: RequestContext,
  document: JsonObject,
  purpose: 'run' | 'lint',
): Promise<void> {
  const [own, defaults] = [objectAt(document, 'spec'), context.settings.defaultSpec];
  const spec = own && defaults && !own.workflowTemplateRef ? specOver(defaults, own) : own;
  return rejectIfInvalid(context, async (find) => {
    const options = {
      strict: purpose === 'lint',
      aboutToRun: purpose === 'run',
      validators: context.validation.validators,
      find,
      stored: (await readStoredStatus(document)).status,
      defaults,
    };
    return (await readWorkflow({ ...document, spec, status: undefined }, options)).problems;
  });
}

/** Validates a template or a CronWorkflow. A reference to the template itself means the version being checked. */
export function checkTemplate(context: RequestContext, document: JsonObject, strict: boolean): Promise<void> {
  const isItself = ({ name, clusterScope }: Parameters<TemplateFinder>[0]): boolean =>
    name === metadataOf(document).name &&
    document.kind === `${clusterScope ? 'Cluster' : ''}WorkflowTemplate`;
  return rejectIfInvalid(context, (find) =>
    lintDocument(
      { ...document, status: undefined },
      {
        strict,
        validators: context.validation.validators,
        // Which namespace's templates a ClusterWorkflowTemplate calls is known only when it runs.
        find: async (source) =>
          isItself(source) ? document : source.clusterScope || context.namespace ? find(source) : undefined,
      },
    ),
  );
}

async function rejectIfInvalid(
  { client, namespace, signal, validation }: RequestContext,
  check: (find: TemplateFinder) => Promise<readonly Problem[]>,
): Promise<void> {
  const find = validation.templatesIn(client, namespace, { signal });
  let forbidden: unknown;
  const problems = await check((source) =>
    find(source).catch((error: unknown) => {
      if (hasStatus(error, 401, 403)) forbidden ??= error;
      throw error;
    }),
  );
  // If the caller may not read a template, the answer is 401 or 403, and not that the document is invalid.
  if (forbidden) throw forbidden;
  const errors = problems.filter(isError);
  const shown = errors.slice(0, 20).map((problem) => describeProblem(problem));
  if (errors.length > shown.length) shown.push(`and ${errors.length - shown.length} more`);
  if (errors.length > 0) throw new HttpError(400, shown.join('\n'));
}

// What a document goes through before it is written.
import { formatPath, objectAt, textAt, type JsonObject, type Problem } from '@belay/core';
import { hasStatus } from '@belay/kube';
import { podValidators, statusOf, templatesIn } from '@belay/runner';
import {
  argo,
  argoVersion,
  instanceLabel,
  lintDocument,
  readWorkflow,
  specOver,
  type Finder,
} from '@belay/workflow';
import { Refusal } from '../refusals.ts';
import type { Context } from '../route.ts';

/** With its type, its namespace, the instance id, and who made it. */
export async function marked(
  { namespace, site, caller, signal }: Context,
  given: JsonObject,
  kind = 'Workflow',
): Promise<JsonObject> {
  const own = textAt(given, 'metadata', 'namespace') || namespace;
  if (kind !== 'ClusterWorkflowTemplate' && (own === undefined || own !== namespace))
    throw new Refusal(400, `the namespace in the path must be that of the ${kind}`);
  if ((given.kind || kind) !== kind) throw new Refusal(400, `this route takes only a ${kind}`);
  const creator = (await caller.username(signal))
    ?.replace(/[^-\w.]/g, '-')
    .slice(-63)
    .replace(/^[-_.]+|[-_.]+$/g, '');
  const labels = {
    ...objectAt(given, 'metadata', 'labels'),
    [instanceLabel]: site.instanceId,
    [`${argo}/creator`]: creator,
  };
  const metadata = { ...objectAt(given, 'metadata'), namespace, labels };
  return { ...given, apiVersion: given.apiVersion || argoVersion, kind, metadata };
}

/** As the controller will, but with the caller's rights. */
export function checkWorkflow(
  context: Context,
  document: JsonObject,
  purpose: 'run' | 'lint',
): Promise<void> {
  const [own, defaults] = [objectAt(document, 'spec'), context.site.defaultSpec];
  const spec = own && defaults && !own.workflowTemplateRef ? specOver(defaults, own) : own;
  return expectNoErrors(context, async (find) => {
    const options = {
      strict: purpose === 'lint',
      aboutToRun: purpose === 'run',
      validators: podValidators,
      find,
      stored: (await statusOf(document)).status,
      defaults,
    };
    return (await readWorkflow({ ...document, spec, status: undefined }, options)).problems;
  });
}

/** Either kind of template, or a CronWorkflow. A template that refers to itself means this version. */
export function checkTemplate(context: Context, document: JsonObject, strict: boolean): Promise<void> {
  const isItself = ({ name, clusterScope }: Parameters<Finder>[0]): boolean =>
    name === textAt(document, 'metadata', 'name') &&
    document.kind === `${clusterScope ? 'Cluster' : ''}WorkflowTemplate`;
  return expectNoErrors(context, (find) =>
    lintDocument(
      { ...document, status: undefined },
      {
        strict,
        validators: podValidators,
        // Which namespace's templates a ClusterWorkflowTemplate calls is known only when it runs.
        find: async (source) =>
          isItself(source) ? document : source.clusterScope || context.namespace ? find(source) : undefined,
      },
    ),
  );
}

async function expectNoErrors(
  { client, namespace, signal }: Context,
  check: (find: Finder) => Promise<readonly Problem[]>,
): Promise<void> {
  const find = templatesIn(client, namespace, { signal });
  let forbidden: unknown;
  const problems = await check((source) =>
    find(source).catch((error: unknown) => {
      if (hasStatus(error, 401, 403)) forbidden ??= error;
      throw error;
    }),
  );
  // A template that the caller may not read is no fault of the document's.
  if (forbidden) throw forbidden;
  const errors = problems.filter(({ severity }) => severity === 'error');
  const shown = errors
    .slice(0, 20)
    .map(({ path, message }) => [formatPath(path), message].filter(Boolean).join(': '));
  if (errors.length > shown.length) shown.push(`and ${errors.length - shown.length} more`);
  if (errors.length > 0) throw new Refusal(400, shown.join('\n'));
}

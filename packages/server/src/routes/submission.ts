import { randomBytes } from 'node:crypto';
import type { JsonObject, KubeObject } from '@belay/core';
import {
  compressNodes,
  decompressNodes,
  resubmitted,
  submitted,
  withArtifactKeys,
  withOptions,
} from '@belay/workflow';
import * as z from 'zod/mini';
import { getLiveOrArchived } from '../archive/fall-back.ts';
import { HttpError } from '../http/errors.ts';
import type { RequestContext } from '../http/request-context.ts';
import { checkWorkflow, withServerMetadata } from '../objects/admission.ts';
import { checkUid, collectionOf } from '../objects/store.ts';
import {
  createOptions,
  flag,
  kubernetesObject,
  precondition,
  responses,
  text,
  texts,
  workflow,
  type Routes,
} from './schemas.ts';

const sourceKinds = [
  { kind: 'WorkflowTemplate', pattern: /^(workflowtemplates?|wftmpl)$/i },
  { kind: 'ClusterWorkflowTemplate', pattern: /^(clusterworkflowtemplates?|cwftmpl|cwft)$/i },
  { kind: 'CronWorkflow', pattern: /^(cronworkflows?|cronwf|cwf)$/i },
];

const submitOptions = z.object({
  name: text,
  generateName: text,
  entryPoint: text,
  parameters: texts,
  serviceAccount: text,
  podPriorityClassName: text,
  priority: z.optional(z.int()),
  labels: text,
  annotations: text,
  ownerReference: z.optional(kubernetesObject),
  dryRun: flag,
  serverDryRun: flag,
  artifacts: texts,
});

export const resubmitBody = z.object({ memoized: flag, parameters: texts });

/** The routes that make a new workflow, or only check one. */
export function addSubmissionRoutes(routes: Routes): void {
  const response = responses(workflow);
  routes.route({
    method: 'POST',
    url: '/api/v1/workflows/:namespace',
    schema: {
      operationId: 'CreateWorkflow',
      summary: 'Checks a workflow and creates it',
      body: z.object({ workflow, serverDryRun: flag, createOptions }),
      response,
    },
    handler: ({ context, body }) =>
      body.createOptions?.dryRun?.length && !body.serverDryRun
        ? admit(context, body.workflow)
        : create(context, body.workflow, body.serverDryRun),
  });
  routes.route({
    method: 'POST',
    url: '/api/v1/workflows/:namespace/lint',
    schema: {
      operationId: 'LintWorkflow',
      summary: 'Checks a workflow',
      body: z.object({ workflow }),
      response,
    },
    async handler({ context, body }) {
      const document = await withServerMetadata(context, body.workflow);
      await checkWorkflow(context, document, 'lint');
      return document;
    },
  });
  routes.route({
    method: 'POST',
    url: '/api/v1/workflows/:namespace/submit',
    schema: {
      operationId: 'SubmitWorkflow',
      summary: 'Creates a workflow from a WorkflowTemplate, a ClusterWorkflowTemplate or a CronWorkflow',
      body: z.object({
        resourceKind: z.string(),
        resourceName: z.string(),
        /** With these, a source that is another one, or whose spec has changed, is refused. */
        uid: text,
        generation: z.optional(z.int()),
        submitOptions: z.optional(submitOptions),
      }),
      response,
    },
    async handler({ context, body }) {
      const { resourceKind, resourceName: name, uid, generation, submitOptions: options = {} } = body;
      const source = await getSource(context, resourceKind, name);
      checkUid(source, uid);
      if (generation !== undefined && generation !== source.metadata.generation)
        throw new HttpError(409, `'${name}' has changed since you read it`, 'Nothing was submitted.');
      const document = withOptions(
        withArtifactKeys(submitted(source, Date.now()), source, options.artifacts ?? []),
        options,
      );
      return options.dryRun && !options.serverDryRun
        ? admit(context, document)
        : create(context, document, options.serverDryRun);
    },
  });
  routes.route({
    method: 'PUT',
    url: '/api/v1/workflows/:namespace/:name/resubmit',
    schema: {
      operationId: 'ResubmitWorkflow',
      summary: 'Creates a copy of a workflow. A memoized one keeps the results of the steps that succeeded',
      body: z.extend(resubmitBody, precondition.shape),
      response,
    },
    handler: async ({ context, body }) => resubmit(context, await getLiveOrArchived(context, body.uid), body),
  });
}

export async function resubmit(
  context: RequestContext,
  original: JsonObject,
  { memoized, parameters }: z.output<typeof resubmitBody>,
): Promise<JsonObject> {
  const suffix = memoized ? randomBytes(3).toString('hex') : undefined;
  return create(context, withOptions(resubmitted(await decompressNodes(original), suffix), { parameters }));
}

/** The template or CronWorkflow that a workflow is to be made from. */
export async function getSource(
  context: RequestContext,
  resourceKind: string,
  name: string,
): Promise<KubeObject> {
  const { kind } = sourceKinds.find(({ pattern }) => pattern.test(resourceKind)) ?? {};
  if (kind === undefined)
    throw new HttpError(400, `Resource kind '${resourceKind}' is not supported for submitting`);
  return context.client.get({ ...(await collectionOf(context, kind)), name }, { signal: context.signal });
}

/** Argo's plain dry run ends here. Its server dry run goes on to Kubernetes, which gives the workflow a name and a uid. */
async function admit(context: RequestContext, given: JsonObject): Promise<JsonObject> {
  const document = await withServerMetadata(context, given);
  await checkWorkflow(context, document, 'run');
  return document;
}

export async function create(
  context: RequestContext,
  given: JsonObject,
  isDryRun = false,
): Promise<JsonObject> {
  const document = await admit(context, given);
  const workflows = await collectionOf(context, 'Workflow');
  // It is sent only once: with a generateName, a repeat after a lost reply would run the workflow twice.
  const options = { signal: context.signal, once: true, query: { dryRun: isDryRun ? 'All' : undefined } };
  return decompressNodes(await context.client.create(workflows, await compressNodes(document), options));
}

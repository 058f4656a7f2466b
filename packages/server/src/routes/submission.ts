import { randomBytes } from 'node:crypto';
import type { JsonObject } from '@belay/core';
import { expanded, fitted } from '@belay/runner';
import { resubmitted, submitted, withOptions } from '@belay/workflow';
import * as z from 'zod/mini';
import { Refusal } from '../refusals.ts';
import { route, type Context, type Route } from '../route.ts';
import { checkWorkflow, marked } from '../workflows/admission.ts';
import { allOf, workflowOf } from '../workflows/store.ts';
import { anObject, flag, text, texts, workflow } from './shapes.ts';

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
  ownerReference: z.optional(anObject),
  dryRun: flag,
  serverDryRun: flag,
  artifacts: z.optional(z.array(z.string()).check(z.maxLength(0, 'Belay has no artifact repositories'))),
});

export const submissionRoutes: readonly Route[] = [
  route(
    {
      method: 'POST',
      path: '/api/v1/workflows/{namespace}',
      operationId: 'CreateWorkflow',
      summary: 'Checks a workflow and creates it',
      input: z.object({
        workflow,
        serverDryRun: flag,
        createOptions: z.optional(z.object({ dryRun: texts })),
      }),
      output: workflow,
    },
    (context, body) =>
      create(context, body.workflow, body.serverDryRun || Boolean(body.createOptions?.dryRun?.length)),
  ),
  route(
    {
      method: 'POST',
      path: '/api/v1/workflows/{namespace}/lint',
      operationId: 'LintWorkflow',
      summary: 'Checks a workflow',
      input: z.object({ workflow }),
      output: workflow,
    },
    async (context, body) => {
      const document = await marked(context, body.workflow);
      await checkWorkflow(context, document, 'lint');
      return document;
    },
  ),
  route(
    {
      method: 'POST',
      path: '/api/v1/workflows/{namespace}/submit',
      operationId: 'SubmitWorkflow',
      summary: 'Creates a workflow from a WorkflowTemplate, a ClusterWorkflowTemplate or a CronWorkflow',
      input: z.object({
        resourceKind: z.string(),
        resourceName: z.string(),
        submitOptions: z.optional(submitOptions),
      }),
      output: workflow,
    },
    async (context, { resourceKind, resourceName: name, submitOptions: options = {} }) => {
      const { kind } = sourceKinds.find(({ pattern }) => pattern.test(resourceKind)) ?? {};
      if (kind === undefined)
        throw new Refusal(400, `Resource kind '${resourceKind}' is not supported for submitting`);
      const source = await context.client.get(
        { ...(await allOf(context, kind)), name },
        { signal: context.signal },
      );
      return create(
        context,
        withOptions(submitted(source, Date.now()), options),
        options.dryRun || options.serverDryRun,
      );
    },
  ),
  route(
    {
      method: 'PUT',
      path: '/api/v1/workflows/{namespace}/{name}/resubmit',
      operationId: 'ResubmitWorkflow',
      summary: 'Creates a copy of a workflow. A memoized one keeps the results of the steps that succeeded',
      input: z.object({ memoized: flag, parameters: texts }),
      output: workflow,
    },
    async (context, { memoized, parameters }) => {
      const original = await expanded((await workflowOf(context)).object);
      const suffix = memoized ? randomBytes(3).toString('hex') : undefined;
      return create(context, withOptions(resubmitted(original, suffix), { parameters }));
    },
  ),
];

async function create(context: Context, given: JsonObject, isRehearsal = false): Promise<JsonObject> {
  const document = await marked(context, given);
  await checkWorkflow(context, document, 'run');
  // Only once: with a generateName, a repeat after a lost reply would run the workflow twice.
  const options = { signal: context.signal, once: true, query: { dryRun: isRehearsal ? 'All' : undefined } };
  return expanded(
    await context.client.create(await allOf(context, 'Workflow'), await fitted(document), options),
  );
}

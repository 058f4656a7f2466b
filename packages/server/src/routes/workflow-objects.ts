import { describeProblem, isError, mapConcurrently, type KubeObject, type Problem } from '@belay/core';
import { readStoredStatus, storedWork } from '@belay/workflow';
import * as z from 'zod/mini';
import { getLiveOrArchived } from '../archive/fall-back.ts';
import { candidatesIn, lookUp, workflowObject, type Candidate } from '../created/objects.ts';
import { HttpError } from '../http/errors.ts';
import type { RequestContext } from '../http/request-context.ts';
import { readStoredSpec } from '../objects/stored-spec.ts';
import { queryCount, responses, text, type Routes } from './schemas.ts';

/** `next` is the offset of the next page, if there is one. */
const page = z.object({ objects: z.array(workflowObject), next: z.optional(z.int()) });
const pageSize = 50;

export function addWorkflowObjectRoutes(routes: Routes): void {
  routes.route({
    method: 'GET',
    url: '/belay/v1/workflows/:namespace/:name/objects',
    schema: {
      operationId: 'ListWorkflowObjects',
      summary: `Lists the objects and Helm releases that a workflow has written, ${pageSize} at a time`,
      querystring: z.object({ uid: text, offset: queryCount }),
      response: responses(page),
    },
    async handler({ context, query: { uid, offset = 0 } }) {
      const workflow = await getLiveOrArchived(context, uid);
      const found: Candidate[] = [];
      let position = 0;
      for await (const candidate of candidatesIn(await readWork(context, workflow))) {
        if (position++ >= offset) found.push(candidate);
        if (found.length > pageSize) break;
      }
      const objects = await mapConcurrently(found.slice(0, pageSize), 10, (candidate) =>
        lookUp(context, workflow.metadata, candidate),
      );
      return { objects, next: found.length > pageSize ? offset + pageSize : undefined };
    },
  });
}

async function readWork(context: RequestContext, object: KubeObject): Promise<ReturnType<typeof storedWork>> {
  const unreadable = (part: string, [problem]: readonly Problem[]): HttpError =>
    new HttpError(400, `the workflow's ${part} cannot be read: ${problem && describeProblem(problem)}`);
  const { status, problems } = await readStoredStatus(object);
  if (status === undefined) throw unreadable('status', problems);
  // One that was refused as invalid has done nothing.
  if (Object.keys(status.nodes ?? {}).length === 0) return { owned: [], steps: [] };
  const read = await readStoredSpec(context, object, status);
  if (read.workflow === undefined) throw unreadable('spec', read.problems.filter(isError));
  return storedWork(read.workflow, status, Date.now());
}

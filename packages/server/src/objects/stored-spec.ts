import type { JsonObject } from '@belay/core';
import { readWorkflow, type ReadResult, type WorkflowStatus } from '@belay/workflow';
import type { RequestContext } from '../http/request-context.ts';

/** Reads the spec of a workflow that has started, with the templates that are frozen in its status. */
export function readStoredSpec(
  { client, namespace, signal, validation }: RequestContext,
  object: JsonObject,
  status: WorkflowStatus | undefined,
): Promise<ReadResult> {
  // The controller has validated the steps already.
  const validators = { resource: async () => [], helm: async () => [] };
  const find = validation.templatesIn(client, namespace, { signal });
  const options = { strict: false, aboutToRun: true, validators, stored: status, find };
  return readWorkflow({ ...object, status: undefined }, options);
}

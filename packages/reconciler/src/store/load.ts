import {
  describeProblem,
  isError,
  objectAt,
  type FieldPath,
  type KubeObject,
  type Problem,
} from '@belay/core';
import { podValidators, templatesIn } from '@belay/runner';
import {
  readStoredStatus,
  readWorkflow,
  withRetryCompleted,
  type Workflow,
  type WorkflowStatus,
} from '@belay/workflow';
import type { Dependencies } from '../dependencies.ts';

export interface LoadedWorkflow {
  readonly object: KubeObject;
  readonly workflow: Workflow;
  readonly status: WorkflowStatus;
  readonly warnings: readonly string[];
}

type LoadResult = LoadedWorkflow | { readonly workflow?: undefined; readonly problem: string };

/** Validates a stored Workflow in full, since kubectl validates nothing. It reads the templates that it refers to. */
export async function loadWorkflow(
  object: KubeObject,
  { client, config }: Dependencies,
  signal: AbortSignal,
): Promise<LoadResult> {
  const { status, problems: statusProblems } = await readStoredStatus(object);
  const { workflow, problems } = await readWorkflow(
    { ...object, status: undefined },
    {
      strict: false,
      aboutToRun: true,
      validators: podValidators,
      stored: status,
      find: templatesIn(client, object.metadata.namespace, { signal }),
      defaults: objectAt(config().workflowDefaults, 'spec'),
    },
  );
  if (workflow === undefined) return invalid(problems.filter(isError));
  if (status === undefined) return invalid(statusProblems, ['status']);
  const warnings = problems.map((problem) => describeProblem(problem));
  return { object, workflow, status: withRetryCompleted(status), warnings };
}

function invalid(problems: readonly Problem[], root?: FieldPath): LoadResult {
  const errors = problems.map((problem) => describeProblem(problem, root));
  const more = errors.length > 5 ? `; and ${errors.length - 5} more, which belay lint lists` : '';
  return { problem: `invalid spec: ${errors.slice(0, 5).join('; ').slice(0, 4000)}${more}` };
}

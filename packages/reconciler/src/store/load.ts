import {
  BelayError,
  describeProblem,
  isError,
  objectAt,
  statusOf,
  textAt,
  type FieldPath,
  type KubeObject,
  type Problem,
} from '@belay/core';
import { podValidators, templatesIn } from '@belay/runner';
import {
  artifactGCFinalizer,
  readStoredStatus,
  readWorkflow,
  withRetryCompleted,
  type TemplateFinder,
  type Workflow,
  type WorkflowStatus,
} from '@belay/workflow';
import { repositoryOf } from '../config/repositories.ts';
import {
  assertAllowed,
  assertUnchanged,
  templateVersionAnnotation,
  templateVersionOf,
} from '../config/restrictions.ts';
import type { Dependencies } from '../dependencies.ts';

export interface LoadedWorkflow {
  readonly object: KubeObject;
  readonly workflow: Workflow;
  readonly status: WorkflowStatus;
  readonly warnings: readonly string[];
  /** Only under `templateReferencing: Secure`. */
  readonly pin: TemplatePin | undefined;
}

/** Holds a run to the version of its WorkflowTemplate that it began with. */
export interface TemplatePin {
  readonly annotations: Readonly<Record<string, string>>;
  /** Rejects if the WorkflowTemplate has changed. */
  readonly check: () => Promise<void>;
}

type LoadResult = LoadedWorkflow | { readonly workflow?: undefined; readonly problem: string };

/** Validates a stored Workflow in full, since kubectl validates nothing. It reads the templates that it refers to. */
export async function loadWorkflow(
  object: KubeObject,
  dependencies: Dependencies,
  signal: AbortSignal,
): Promise<LoadResult> {
  const { client, config } = dependencies;
  assertAllowed(object, config());
  const find = templatesIn(client, object.metadata.namespace, { signal });
  const isSecure = config().workflowRestrictions?.templateReferencing === 'Secure';
  // This comes first, so that a change just after it is noticed.
  const pin = isSecure ? await pinTemplate(object, find) : undefined;
  const { status, problems: statusProblems } = await readStoredStatus(object);
  const { workflow, problems } = await readWorkflow(
    { ...object, status: undefined },
    {
      strict: false,
      aboutToRun: true,
      validators: podValidators,
      stored: status,
      find,
      defaults: objectAt(config().workflowDefaults, 'spec'),
    },
  );
  if (workflow === undefined) return invalid(problems.filter(isError));
  if (status === undefined) return invalid(statusProblems, ['status']);
  const warnings = problems.map((problem) => describeProblem(problem));
  let repository;
  try {
    repository = status.artifactRepositoryRef?.artifactRepository
      ? status.artifactRepositoryRef
      : await repositoryOf(workflow, dependencies, {
          signal,
          onWarning: (warning) => warnings.push(warning),
        });
  } catch (error) {
    if (error instanceof BelayError && error.code === 'InvalidWorkflow') return { problem: error.message };
    throw error;
  }
  // Only our finalizer keeps such a workflow, and its steps must not go on storing artifacts.
  const { deletionTimestamp, finalizers } = object.metadata;
  const isDeleted = deletionTimestamp !== undefined && finalizers?.includes(artifactGCFinalizer);
  const spec = isDeleted ? { ...workflow.spec, shutdown: 'Terminate' as const } : workflow.spec;
  return {
    object,
    workflow: { ...workflow, spec, repository },
    status: withRetryCompleted(status),
    warnings,
    pin,
  };
}

async function pinTemplate(object: KubeObject, find: TemplateFinder): Promise<TemplatePin> {
  const reference = objectAt(object, 'spec', 'workflowTemplateRef');
  const source = { name: textAt(reference, 'name') ?? '', clusterScope: reference?.clusterScope === true };
  const readVersion = async (): Promise<string> => templateVersionOf(await find(source));
  const version = await readVersion();
  const { annotations } = object.metadata;
  if (statusOf(object).phase === 'Running')
    assertUnchanged(annotations?.[templateVersionAnnotation] ?? version, version);
  return {
    annotations: { [templateVersionAnnotation]: version },
    check: async () => assertUnchanged(version, await readVersion()),
  };
}

function invalid(problems: readonly Problem[], root?: FieldPath): LoadResult {
  const errors = problems.map((problem) => describeProblem(problem, root));
  const more = errors.length > 5 ? `; and ${errors.length - 5} more, which belay lint lists` : '';
  return { problem: `invalid spec: ${errors.slice(0, 5).join('; ').slice(0, 4000)}${more}` };
}

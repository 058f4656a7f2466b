import {
  describeProblem,
  errorAt,
  isError,
  isJsonObject,
  listAt,
  objectAt,
  textAt,
  valueAt,
  warningAt,
  type Json,
  type JsonObject,
  type Problem,
} from '@belay/core';
import type { CheckOptions } from '../check/context.ts';
import { checkWorkflow } from '../check/workflow.ts';
import { withoutNullFields } from '../spec/fields.ts';
import { specOver, withTemplateDefaults } from '../spec/merge.ts';
import { workflowSchema, type Workflow } from '../spec/schema.ts';
import { shapeOf } from '../spec/shape.ts';
import {
  describeTemplateScope,
  hooksOf,
  referencesIn,
  templateScopeOf,
  templatesInUse,
} from '../spec/template-library.ts';
import type { WorkflowStatus } from '../status/types.ts';
import { fetchSource, importTemplates, isLookupFailure, type TemplateFinder } from './import-templates.ts';

export interface ReadOptions extends CheckOptions {
  /** Whether a field that Argo does not know either is an error, rather than a warning. */
  readonly strict: boolean;
  /** Without it, no WorkflowTemplate is found. */
  readonly find?: TemplateFinder | undefined;
  /** What an earlier run stored. Its templates take precedence over those that `find` has now. */
  readonly stored?: WorkflowStatus | undefined;
  /** The controller's default spec, which the spec of a WorkflowTemplate overrides. */
  readonly defaults?: JsonObject | undefined;
}

export interface ReadResult {
  /** Undefined when any problem is an error, or when a linter lacks its WorkflowTemplate. */
  readonly workflow: Workflow | undefined;
  readonly problems: readonly Problem[];
}

const findNothing: TemplateFinder = async () => undefined;
const referencePath = ['spec', 'workflowTemplateRef'];

/** Checks a Workflow document completely, with all that it refers to, and reports every problem in one pass. */
export async function readWorkflow(document: Json, options: ReadOptions): Promise<ReadResult> {
  const kind = textAt(document, 'kind');
  if (kind !== undefined && kind !== 'Workflow') {
    // Its fields are not a Workflow's, and calling each of them unknown would hide the cause.
    const message = `the kind '${kind}' is not a Workflow, and only that can be run.`;
    return { workflow: undefined, problems: [errorAt(['kind'], message)] };
  }
  const data = withoutNullFields(document);
  const own = objectAt(data, 'spec');
  const name = textAt(own, 'workflowTemplateRef', 'name');
  if (!isJsonObject(data) || own === undefined || name === undefined) return readMerged(data, options);

  const { value, problems: shapeProblems } = shapeOf(workflowSchema, data, options.strict);
  if (value === undefined) return { workflow: undefined, problems: shapeProblems };
  const source = { name, clusterScope: value.spec.workflowTemplateRef?.clusterScope };
  const storedSpec = options.stored?.storedWorkflowTemplateSpec;
  const found = storedSpec ? { spec: storedSpec } : await fetchSource(source, options.find ?? findNothing);
  if (isLookupFailure(found)) {
    const problem =
      found.isNotFound && !options.aboutToRun
        ? warningAt(referencePath, `${found.message}, so this was checked only for its shape.`)
        : errorAt(referencePath, found.message);
    return { workflow: undefined, problems: [...shapeProblems, problem] };
  }
  const templateSpec = objectAt(withoutNullFields(found), 'spec') ?? {};
  const merged = storedSpec ? templateSpec : specOver(specOver(options.defaults ?? {}, templateSpec), own);
  // `argo resume` and `argo stop` change only the Workflow's own spec.
  const spec = {
    ...merged,
    suspend: own.suspend,
    shutdown: own.shutdown,
    workflowTemplateRef: own.workflowTemplateRef,
  };
  const { workflow, problems } = await readMerged({ ...data, spec }, options);
  const placed = problems.map((problem): Problem => {
    const [root, field = ''] = problem.path;
    if (root !== 'spec' || (field !== 'arguments' && valueAt(own, field) !== undefined)) return problem;
    const message = `with the ${describeTemplateScope(templateScopeOf(source))}: ${describeProblem(problem)}`;
    return { severity: problem.severity, path: referencePath, message };
  });
  return {
    workflow: shapeProblems.some(isError) ? undefined : workflow,
    problems: [...shapeProblems, ...placed],
  };
}

async function readMerged(data: Json, options: ReadOptions): Promise<ReadResult> {
  const { strict, stored, find = findNothing } = options;
  const spec = objectAt(data, 'spec');
  const templateDefaults = objectAt(spec, 'templateDefaults');
  if (templateDefaults && Array.isArray(spec?.templates))
    spec.templates = listAt(spec, 'templates').map((template) =>
      withTemplateDefaults(template, templateDefaults),
    );
  const { value, problems } = shapeOf(workflowSchema, data, strict);
  if (value === undefined) return { workflow: undefined, problems };

  const references = [
    ...Object.values(hooksOf(value.spec)),
    ...[...templatesInUse(value.spec)].flatMap(referencesIn),
  ];
  const importing = { find, templateDefaults, strict, stored: stored?.storedTemplates };
  const { imported, lookupFailures } = await importTemplates(references, importing);
  const workflow = Object.keys(imported).length > 0 ? { ...value, imported } : value;
  const all = problems.concat(await checkWorkflow(workflow, { ...options, lookupFailures }));
  return { workflow: all.some(isError) ? undefined : workflow, problems: all };
}

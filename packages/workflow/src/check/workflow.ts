import { describeProblem, errorAt, isError, metadataOf, parseDuration, type Problem } from '@belay/core';
import type { Workflow, WorkflowSpec } from '../spec/schema.ts';
import { describeTemplateScope, TemplateLibrary, templatesInUse } from '../spec/template-library.ts';
import { unsupportedFields } from '../spec/unsupported-fields.ts';
import { checkCall, checkHooks } from './calls.ts';
import { checkWorkflowCluster } from './cluster.ts';
import type { CheckContext, CheckOptions } from './context.ts';
import { checkArguments, checkParameterCycles, hasValue } from './data.ts';
import { Field } from './field.ts';
import { omittedInputs } from './inputs.ts';
import type { KnownVariables } from './known-variables.ts';
import { checkMetrics } from './metrics.ts';
import { checkNames, checkWorkflowName } from './names.ts';
import { checkPodFields } from './pod.ts';
import { alwaysRun, checkRecursion } from './recursion.ts';
import { checkRetryStrategy, checkSynchronization } from './strategies.ts';
import { checkTemplate } from './template.ts';
import { globalVariables } from './variables.ts';

type WorkflowCheck = CheckOptions & Pick<CheckContext, 'lookupFailures'>;

/** Every problem of a workflow that has the right shape. With no errors, the engine can run it. */
export async function checkWorkflow(workflow: Workflow, options: WorkflowCheck): Promise<Problem[]> {
  const { spec } = workflow;
  const { isTemplate, lookupFailures } = options;
  const context = contextFor(workflow, options);
  const root = new Field([], [], globalVariables(workflow, options, lookupFailures.size === 0));
  const field = root.at('spec');
  checkWorkflowName(root.at('metadata'), workflow.metadata);
  checkWorkflowCluster(root, workflow);
  checkSettings(field, spec, options);
  if (spec.entrypoint || !isTemplate) {
    const site = { key: 'entrypoint', reference: { template: spec.entrypoint } };
    checkCall(context, field, { ...site, inherited: spec.arguments, isOpen: isTemplate });
  }
  checkHooks(context, field, spec);

  const templates = field.at('templates').items(spec.templates);
  checkNames(templates, 'node');
  const inUse = templatesInUse(spec);
  for (const [at, template] of templates) if (inUse.has(template)) await checkTemplate(context, at, template);
  checkRecursion(field.at('templates'), spec.templates ?? []);
  return root.problems.concat(await checkImports(context, root.known));
}

/** Checks only the templates that a workflow imports. */
export function checkImported(workflow: Workflow, options: WorkflowCheck): Promise<Problem[]> {
  return checkImports(contextFor(workflow, options), globalVariables(workflow, options, false));
}

function contextFor(workflow: Workflow, options: WorkflowCheck): CheckContext {
  const library = new TemplateLibrary(workflow);
  const workflowArguments = workflow.spec.arguments;
  return {
    ...options,
    library,
    templateScope: library.local,
    workflowArguments,
    artifactGC: workflow.spec.artifactGC,
    omittedInputs: omittedInputs(workflow, library, options.isTemplate),
    alwaysRun: options.isTemplate ? new Set() : alwaysRun(workflow.spec),
    referrers: new Map(),
    unchecked: [],
  };
}

/** An imported template's errors are reported where the workflow first refers to its resource. Its warnings are dropped. */
async function checkImports(context: CheckContext, known: KnownVariables): Promise<Problem[]> {
  const errors: Problem[] = [];
  for (const [key, template] of Object.entries(context.library.imported)) {
    const [templateScope] = /^(?:namespaced|cluster)\/[^/]+/.exec(key) ?? [];
    if (templateScope === undefined) continue;
    const referrer = context.referrers.get(templateScope) ?? ['spec'];
    const field = new Field([], [], known);
    await checkTemplate({ ...context, templateScope, referrer }, field, template);
    const where = `in the ${describeTemplateScope(templateScope)}, template '${template.name}'`;
    for (const problem of field.problems.filter(isError))
      errors.push(errorAt(referrer, `${where}: ${describeProblem(problem)}`));
  }
  return errors;
}

function checkSettings(field: Field, spec: WorkflowSpec, { aboutToRun, isTemplate }: CheckOptions): void {
  // These settings are filled inside whichever template uses them.
  const inAnyTemplate = field.knowing({
    ...field.known,
    has: (name) => /^(inputs|steps|tasks|pod|node|lastRetry)\.|^retries$/.test(name) || field.known.has(name),
  });
  field.refuseFields(spec, unsupportedFields.spec);
  checkPodFields(inAnyTemplate, spec);
  checkMetrics(field, spec.metrics?.prometheus);
  const delay = spec.podGC?.deleteDelayDuration;
  if (delay) field.at('podGC', 'deleteDelayDuration').attempt(() => parseDuration(delay));
  if (spec.parallelism === 0)
    field.at('parallelism').error('is 0, so nothing would ever start. Remove it for no limit.');

  const parameters = checkArguments(inAnyTemplate.at('arguments'), spec.arguments);
  for (const [at, { name }] of parameters.filter(([, parameter]) => !isTemplate && !hasValue(parameter)))
    at[aboutToRun ? 'error' : 'warning'](
      `the parameter '${name}' has no value. Pass it with -p ${name}=VALUE.`,
    );
  // The workflow that uses a WorkflowTemplate may replace them.
  checkParameterCycles('workflow', parameters, isTemplate ? 'warning' : 'error');
  checkRetryStrategy(inAnyTemplate.at('retryStrategy'), spec.retryStrategy);
  checkSynchronization(field.at('synchronization'), spec.synchronization);

  const { labelsFrom = {}, ...added } = spec.workflowMetadata ?? {};
  field.at('workflowMetadata').checkTags(added);
  for (const [key, { expression }] of Object.entries(labelsFrom))
    field.at('workflowMetadata', 'labelsFrom', key, 'expression').checkExpression(expression);
  field.at('podDisruptionBudget').checkTags(spec.podDisruptionBudget);
  for (const [at, claim] of field.at('volumeClaimTemplates').items(spec.volumeClaimTemplates)) {
    at.checkTags(claim);
    if (!metadataOf(claim).name) at.at('metadata', 'name').error('is required');
  }
}

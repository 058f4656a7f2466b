import { formatPath, textAt, type FieldPath, type Problem } from '@belay/core';
import type { LookupFailure } from '../read/import-templates.ts';
import { loopsOf } from '../spec/loops.ts';
import type { Template, Workflow } from '../spec/schema.ts';
import {
  describeTemplateScope,
  hooksOf,
  membersOf,
  TemplateLibrary,
  templatesInUse,
} from '../spec/template-library.ts';
import { unsupportedFields } from '../spec/unsupported-fields.ts';
import { checkCall, checkHooks } from './calls.ts';
import type { CheckContext, CheckOptions } from './context.ts';
import { checkArguments, checkParameterCycles, hasValue } from './data.ts';
import { describeCycle, orderOrCycle } from './graph.ts';
import type { KnownVariables } from './known-variables.ts';
import { checkWorkflowPodFields } from './pod.ts';
import { indexed, ProblemList } from './problem-list.ts';
import { checkRetryStrategy, checkSynchronization } from './strategies.ts';
import { checkAllTags, checkExpression } from './tags.ts';
import { checkTemplate, validateStep } from './template.ts';
import { globalVariables } from './variables.ts';

type LookupFailures = ReadonlyMap<string, LookupFailure>;

/** Every problem of a workflow that has the right shape. With no errors, the engine can run it. */
export async function checkWorkflow(
  workflow: Workflow,
  lookupFailures: LookupFailures,
  options: CheckOptions,
): Promise<Problem[]> {
  const { spec } = workflow;
  const context = contextFor(workflow, lookupFailures, options);
  const { problems } = context;
  const known = globalVariables(workflow, { ...options, isComplete: lookupFailures.size === 0 });
  checkName(problems, workflow);
  checkSettings(context, workflow, known);
  if (spec.entrypoint || !options.isTemplate) {
    const site = { path: ['spec'], field: 'entrypoint', reference: { template: spec.entrypoint } };
    checkCall(context, { ...site, inherited: spec.arguments, isOpen: options.isTemplate, known });
  }
  checkHooks(context, ['spec'], spec, known);

  const templates = indexed(['spec', 'templates'], spec.templates);
  problems.names(
    templates.map(([path, { name }]) => [path, name]),
    'node',
  );
  const inUse = templatesInUse(spec);
  for (const [path, template] of templates)
    if (inUse.has(template)) await checkWithInline(context, path, template, known);
  checkRecursion(context, spec.templates ?? []);
  return problems.all.concat(await checkImports(context, known));
}

/** Checks only the templates that a workflow imports. */
export function checkImported(
  workflow: Workflow,
  lookupFailures: LookupFailures,
  options: CheckOptions,
): Promise<Problem[]> {
  return checkImports(
    contextFor(workflow, lookupFailures, options),
    globalVariables(workflow, { ...options, isComplete: false }),
  );
}

function contextFor(workflow: Workflow, lookupFailures: LookupFailures, options: CheckOptions): CheckContext {
  const library = new TemplateLibrary(workflow);
  const workflowArguments = workflow.spec.arguments;
  return {
    ...options,
    problems: new ProblemList(),
    library,
    lookupFailures,
    templateScope: library.local,
    workflowArguments,
    referrers: new Map(),
    inline: [],
  };
}

async function checkWithInline(
  outer: CheckContext,
  path: FieldPath,
  template: Template,
  known: KnownVariables,
): Promise<void> {
  const context = { ...outer, inline: [{ path, template, known }] };
  // Checking one adds its inline templates.
  for (const next of context.inline) {
    checkTemplate(context, next.path, next.template, next.known);
    await validateStep(context, next.path, next.template);
  }
}

/** An imported template's errors are reported where the workflow first refers to its resource. Its warnings are dropped. */
async function checkImports(context: CheckContext, known: KnownVariables): Promise<Problem[]> {
  const all: Problem[] = [];
  for (const [key, template] of Object.entries(context.library.imported)) {
    const [templateScope] = /^(?:namespaced|cluster)\/[^/]+/.exec(key) ?? [];
    if (templateScope === undefined) continue;
    const path = context.referrers.get(templateScope) ?? ['spec'];
    const problems = new ProblemList();
    await checkWithInline({ ...context, problems, templateScope, referrer: path }, [], template, known);
    for (const problem of problems.all.filter(({ severity }) => severity === 'error')) {
      const where = [
        `in the ${describeTemplateScope(templateScope)}, template '${template.name}'`,
        formatPath(problem.path),
      ].filter(Boolean);
      all.push({ severity: 'error', path, message: [...where, problem.message].join(': ') });
    }
  }
  return all;
}

function checkSettings(
  { problems, aboutToRun, isTemplate }: CheckContext,
  { spec }: Workflow,
  known: KnownVariables,
): void {
  // These texts are filled inside whichever template uses them.
  const anywhere: KnownVariables = {
    ...known,
    has: (name) => /^(inputs|steps|tasks|pod|node|lastRetry)\.|^retries$/.test(name) || known.has(name),
  };
  problems.refuseFields(['spec'], spec, unsupportedFields.spec);
  checkWorkflowPodFields(problems, spec, anywhere);
  if (spec.parallelism === 0)
    problems.error(['spec', 'parallelism'], 'is 0, so nothing would ever start. Remove it for no limit.');

  const parameters = checkArguments(problems, ['spec', 'arguments'], spec.arguments, anywhere);
  for (const [path, parameter] of isTemplate ? [] : parameters) {
    if (hasValue(parameter)) continue;
    problems[aboutToRun ? 'error' : 'warning'](
      path,
      `the parameter '${parameter.name}' has no value. Pass it with -p ${parameter.name}=VALUE.`,
    );
  }
  checkParameterCycles(problems, 'workflow', parameters);
  checkRetryStrategy(problems, ['spec', 'retryStrategy'], spec.retryStrategy, anywhere);
  checkSynchronization(problems, ['spec', 'synchronization'], spec.synchronization, known);

  const { labelsFrom = {}, ...added } = spec.workflowMetadata ?? {};
  checkAllTags(problems, ['spec', 'workflowMetadata'], added, known);
  for (const [key, { expression }] of Object.entries(labelsFrom))
    checkExpression(
      problems,
      ['spec', 'workflowMetadata', 'labelsFrom', key, 'expression'],
      expression,
      known,
    );
  checkAllTags(problems, ['spec', 'podDisruptionBudget'], spec.podDisruptionBudget, known);
  for (const [path, claim] of indexed(['spec', 'volumeClaimTemplates'], spec.volumeClaimTemplates)) {
    checkAllTags(problems, path, claim, known);
    if (!textAt(claim, 'metadata', 'name')) problems.error([...path, 'metadata', 'name'], 'is required');
  }
}

function checkName(problems: ProblemList, { metadata: { name, generateName } }: Workflow): void {
  if (!name && !generateName) return problems.error(['metadata'], 'needs a name or a generateName');
  const whole = name || `${generateName?.slice(0, 58)}xxxxx`;
  if (
    whole.length > 63 ||
    !whole.split('.').every((label) => /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(label))
  ) {
    const rule =
      "must be at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end";
    problems.error(['metadata', name ? 'name' : 'generateName'], rule);
  }
}

/** A template may reach itself only if something on the way can decide against it. */
function checkRecursion({ problems, library }: CheckContext, all: readonly Template[]): void {
  const unconditional = (template: Template): Template[] => {
    const { dag } = template;
    // Where one task tests a result, every task that depends on another may be omitted.
    const branches = dag?.tasks.some(({ depends = '' }) => /[.!]/.test(depends));
    const uncertain = new Set<object>(
      dag?.tasks.filter(({ depends }) => dag.target || (branches && depends)),
    );
    return membersOf(template)
      .filter((member) => !uncertain.has(member) && !member.when && loopsOf(member).length === 0)
      .flatMap((member) => [
        member,
        ...Object.values(hooksOf(member)).filter(({ expression }) => !expression),
      ])
      .flatMap(
        (reference) =>
          (reference.template && library.find(library.local, { template: reference.template })?.template) ||
          [],
      );
  };
  const { cycle } = orderOrCycle(all, unconditional);
  if (cycle === undefined) return;
  const loop = describeCycle(cycle.map(({ name }) => name));
  problems.error(
    ['spec', 'templates', all.indexOf(cycle[0])],
    `template cycle detected: ${loop}. Nothing would end it.`,
  );
}

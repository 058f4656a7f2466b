import { formatPath, textAt, type FieldPath, type Problem } from '@belay/core';
import type { Fault } from '../link.ts';
import { describeHome, hooksOf, Library, membersOf, templatesInUse } from '../spec/library.ts';
import { loopsOf } from '../spec/loops.ts';
import type { Template, Workflow } from '../spec/schema.ts';
import { support } from '../spec/support.ts';
import { checkCall, checkHooks, type Checker } from './calls.ts';
import { checkArguments, checkParameterCycles, hasValue } from './data.ts';
import { Findings, indexed } from './findings.ts';
import { describeCycle, orderOrCycle } from './graph.ts';
import { checkWorkflowPodFields } from './pod.ts';
import { checkRetryStrategy, checkSynchronization } from './strategies.ts';
import { checkAllTags, checkExpression } from './tags.ts';
import { checkStep, checkTemplate, type StepValidators } from './template.ts';
import { globalVocabulary, type Vocabulary } from './vocabulary.ts';

export interface CheckOptions {
  readonly validators: StepValidators;
  /** Whether parameters and templates must be there by now. A linter cannot know what will be passed later. */
  readonly aboutToRun: boolean;
  /** A WorkflowTemplate needs no entrypoint, and may use the parameters of whichever workflow calls it. */
  readonly isTemplate?: boolean | undefined;
}

type Faults = ReadonlyMap<string, Fault>;

/** Every problem of a workflow that has the right shape. With no errors, the engine can run it. */
export async function checkWorkflow(
  workflow: Workflow,
  faults: Faults,
  options: CheckOptions,
): Promise<Problem[]> {
  const { spec } = workflow;
  const checker = checkerFor(workflow, faults, options);
  const { findings } = checker;
  const vocabulary = globalVocabulary(workflow, { ...options, isComplete: faults.size === 0 });
  checkName(findings, workflow);
  checkSettings(checker, workflow, vocabulary);
  if (spec.entrypoint || !options.isTemplate) {
    const site = { path: ['spec'], field: 'entrypoint', reference: { template: spec.entrypoint } };
    checkCall(checker, { ...site, inherited: spec.arguments, isOpen: options.isTemplate, vocabulary });
  }
  checkHooks(checker, ['spec'], spec, vocabulary);

  const templates = indexed(['spec', 'templates'], spec.templates);
  findings.names(
    templates.map(([path, { name }]) => [path, name]),
    'node',
  );
  const inUse = templatesInUse(spec);
  for (const [path, template] of templates)
    if (inUse.has(template)) await checkWhole(checker, path, template, vocabulary);
  checkRecursion(checker, spec.templates ?? []);
  return findings.problems.concat(await checkImports(checker, vocabulary));
}

/** The same for only the templates that it takes from others. */
export function checkImported(workflow: Workflow, faults: Faults, options: CheckOptions): Promise<Problem[]> {
  return checkImports(
    checkerFor(workflow, faults, options),
    globalVocabulary(workflow, { ...options, isComplete: false }),
  );
}

function checkerFor(workflow: Workflow, faults: Faults, options: CheckOptions): Checker {
  const library = new Library(workflow);
  const workflowArguments = workflow.spec.arguments;
  return {
    ...options,
    findings: new Findings(),
    library,
    faults,
    home: library.local,
    workflowArguments,
    referrers: new Map(),
    inline: [],
  };
}

async function checkWhole(
  outer: Checker,
  path: FieldPath,
  template: Template,
  vocabulary: Vocabulary,
): Promise<void> {
  const checker = { ...outer, inline: [{ path, template, vocabulary }] };
  // Checking one adds its inline templates.
  for (const next of checker.inline) {
    checkTemplate(checker, next.path, next.template, next.vocabulary);
    for (const problem of await checkStep(next.path, next.template, checker.validators))
      checker.findings.problems.push(problem);
  }
}

/** Their errors stand where the workflow first refers to their resource. Their warnings are for their own authors. */
async function checkImports(checker: Checker, vocabulary: Vocabulary): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const [key, template] of Object.entries(checker.library.imported)) {
    const [home] = /^(?:namespaced|cluster)\/[^/]+/.exec(key) ?? [];
    if (home === undefined) continue;
    const path = checker.referrers.get(home) ?? ['spec'];
    const findings = new Findings();
    await checkWhole({ ...checker, findings, home, anchor: path }, [], template, vocabulary);
    for (const problem of findings.problems.filter(({ severity }) => severity === 'error')) {
      const place = [
        `in the ${describeHome(home)}, template '${template.name}'`,
        formatPath(problem.path),
      ].filter(Boolean);
      problems.push({ severity: 'error', path, message: [...place, problem.message].join(': ') });
    }
  }
  return problems;
}

function checkSettings(
  { findings, aboutToRun, isTemplate }: Checker,
  { spec }: Workflow,
  vocabulary: Vocabulary,
): void {
  // These texts are filled inside whichever template uses them.
  const anywhere: Vocabulary = {
    ...vocabulary,
    has: (name) => /^(inputs|steps|tasks|pod|node|lastRetry)\.|^retries$/.test(name) || vocabulary.has(name),
  };
  findings.support(['spec'], spec, support.spec);
  checkWorkflowPodFields(findings, spec, anywhere);
  if (spec.parallelism === 0)
    findings.error(['spec', 'parallelism'], 'is 0, so nothing would ever start. Remove it for no limit.');

  const parameters = checkArguments(findings, ['spec', 'arguments'], spec.arguments, anywhere);
  for (const [path, parameter] of isTemplate ? [] : parameters) {
    if (hasValue(parameter)) continue;
    findings[aboutToRun ? 'error' : 'warning'](
      path,
      `the parameter '${parameter.name}' has no value. Pass it with -p ${parameter.name}=VALUE.`,
    );
  }
  checkParameterCycles(findings, 'workflow', parameters);
  checkRetryStrategy(findings, ['spec', 'retryStrategy'], spec.retryStrategy, anywhere);
  checkSynchronization(findings, ['spec', 'synchronization'], spec.synchronization, vocabulary);

  const { labelsFrom = {}, ...marks } = spec.workflowMetadata ?? {};
  checkAllTags(findings, ['spec', 'workflowMetadata'], marks, vocabulary);
  for (const [key, { expression }] of Object.entries(labelsFrom))
    checkExpression(
      findings,
      ['spec', 'workflowMetadata', 'labelsFrom', key, 'expression'],
      expression,
      vocabulary,
    );
  checkAllTags(findings, ['spec', 'podDisruptionBudget'], spec.podDisruptionBudget, vocabulary);
  for (const [path, claim] of indexed(['spec', 'volumeClaimTemplates'], spec.volumeClaimTemplates)) {
    checkAllTags(findings, path, claim, vocabulary);
    if (!textAt(claim, 'metadata', 'name')) findings.error([...path, 'metadata', 'name'], 'is required');
  }
}

function checkName(findings: Findings, { metadata: { name, generateName } }: Workflow): void {
  if (!name && !generateName) return findings.error(['metadata'], 'needs a name or a generateName');
  const whole = name || `${generateName?.slice(0, 58)}xxxxx`;
  if (
    whole.length > 63 ||
    !whole.split('.').every((label) => /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(label))
  ) {
    const rule =
      "must be at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end";
    findings.error(['metadata', name ? 'name' : 'generateName'], rule);
  }
}

/** A template may reach itself only if something on the way can decide against it. */
function checkRecursion({ findings, library }: Checker, all: readonly Template[]): void {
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
  findings.error(
    ['spec', 'templates', all.indexOf(cycle[0])],
    `template cycle detected: ${loop}. Nothing would end it.`,
  );
}

import type { Problem } from '@belay/core';
import type { Step, Template, Workflow } from '../spec/schema.ts';
import { exitHandlerOf } from '../spec/settings.ts';
import { givenFields, support } from '../spec/support.ts';
import { checkArguments, checkCall, checkExitHandler, checkParameterCycles, type Checker } from './calls.ts';
import { Findings, indexed } from './findings.ts';
import { describeCycle, orderOrCycle } from './graph.ts';
import { checkWorkflowPodFields } from './pod.ts';
import { checkRetryStrategy, checkStep, checkTemplate, type StepValidators } from './template.ts';
import { globalVocabulary, type Vocabulary } from './vocabulary.ts';

export interface CheckOptions {
  readonly validators: StepValidators;
  /** Whether parameters must have their values by now. A linter cannot know what will be passed later. */
  readonly aboutToRun: boolean;
}

/** Every problem of a workflow that has the right shape. With no errors, the engine can run it. */
export async function checkWorkflow(
  workflow: Workflow,
  { validators, aboutToRun }: CheckOptions,
): Promise<Problem[]> {
  const { spec } = workflow;
  const findings = new Findings();
  const templates = indexed(['spec', 'templates'], spec.templates);
  const checker: Checker = {
    findings,
    templates: new Map(templates.map(([, template]) => [template.name, template])),
    workflowArguments: spec.arguments?.parameters ?? [],
  };
  const vocabulary = globalVocabulary(workflow);
  // These texts are filled inside whichever template uses them.
  const anywhere: Vocabulary = {
    ...vocabulary,
    has: (name) => /^(inputs|steps|tasks|pod)\./.test(name) || vocabulary.has(name),
  };

  checkName(findings, workflow);
  findings.support(['spec'], spec, support.spec);
  if (givenFields(spec).includes('workflowTemplateRef')) return findings.problems;
  checkWorkflowPodFields(findings, spec, anywhere);
  if (spec.parallelism === 0)
    findings.error(['spec', 'parallelism'], 'is 0, so nothing would ever start. Remove it for no limit.');

  const parameters = checkArguments(findings, ['spec', 'arguments'], spec.arguments, anywhere);
  for (const [path, parameter] of parameters) {
    const { name, value, default: fallback } = parameter;
    if ((value ?? fallback) !== undefined || givenFields(parameter).includes('valueFrom')) continue;
    const message = `the parameter '${name}' has no value. Pass it with -p ${name}=VALUE.`;
    if (aboutToRun) findings.error(path, message);
    else findings.warning(path, message);
  }
  checkParameterCycles(findings, 'workflow', parameters);
  checkRetryStrategy(findings, ['spec', 'retryStrategy'], spec.retryStrategy, anywhere);
  checkCall(checker, {
    path: ['spec', 'entrypoint'],
    template: spec.entrypoint,
    arguments: undefined,
    inherited: checker.workflowArguments,
    vocabulary,
  });
  checkExitHandler(checker, ['spec'], spec, vocabulary);

  findings.names(
    templates.map(([path, { name }]) => [path, name]),
    'node',
  );
  for (const [path, template] of templates) {
    checkTemplate(checker, path, template, vocabulary);
    findings.problems.push(...(await checkStep(path, template, validators)));
  }
  checkRecursion(checker, spec.templates ?? []);
  return findings.problems;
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
function checkRecursion({ findings, templates }: Checker, all: readonly Template[]): void {
  const unconditional = ({ steps = [], dag }: Template): Template[] => {
    const members: (Step & { depends?: string | undefined })[] = [...steps.flat(), ...(dag?.tasks ?? [])];
    // Where one task tests a result, every task that depends on another may be omitted.
    const branches = members.some(({ depends = '' }) => /[.!]/.test(depends));
    return members
      .filter((member) => !(branches && member.depends))
      .filter((member) => !givenFields(member).some((field) => /^(when$|with)/.test(field)))
      .flatMap((member) => [member.template, exitHandlerOf(member, [])?.template])
      .flatMap((name) => templates.get(name ?? '') ?? []);
  };
  const { cycle } = orderOrCycle(all, unconditional);
  if (cycle === undefined) return;
  const loop = describeCycle(cycle.map(({ name }) => name));
  findings.error(
    ['spec', 'templates', all.indexOf(cycle[0])],
    `template cycle detected: ${loop}. Nothing would end it.`,
  );
}

import type { FieldPath } from '@belay/core';
import type { Fault } from '../link.ts';
import { hasContent } from '../spec/artifacts.ts';
import { homeOf, hooksOf, type Library, type Reference } from '../spec/library.ts';
import type { Parameters, Step, Template, WorkflowSpec } from '../spec/schema.ts';
import { checkArguments, hasValue } from './data.ts';
import type { Findings } from './findings.ts';
import { checkAllTags, checkExpression, isPending } from './tags.ts';
import type { Vocabulary } from './vocabulary.ts';
import type { CheckOptions } from './workflow.ts';

/** What every check of one workflow needs. */
export interface Checker extends CheckOptions {
  readonly findings: Findings;
  readonly library: Library;
  readonly faults: ReadonlyMap<string, Fault>;
  /** Of the template that is being checked. */
  readonly home: string;
  readonly workflowArguments: Parameters | undefined;
  /** Where the workflow's own text first leads to each other resource. */
  readonly referrers: Map<string, FieldPath>;
  /** That place for the resource that is being checked. */
  readonly anchor?: FieldPath | undefined;
  /** Templates that are still to be checked. */
  readonly inline: {
    readonly path: FieldPath;
    readonly template: Template;
    readonly vocabulary: Vocabulary;
  }[];
}

/** A place that names a template to run. */
export interface CallSite {
  /** Of the object that holds the reference. */
  readonly path: FieldPath;
  /** The field that holds a template's name, if not `template`. */
  readonly field?: string;
  readonly reference: Reference & Pick<Step, 'arguments'>;
  /** Arguments that come from elsewhere, and need not all be used. */
  readonly inherited?: Parameters | undefined;
  /** Whether more arguments may come later. */
  readonly isOpen?: boolean | undefined;
  readonly vocabulary: Vocabulary;
}

export function checkCall(checker: Checker, site: CallSite): void {
  const { findings } = checker;
  const { reference, inherited } = site;
  const given = checkArguments(findings, [...site.path, 'arguments'], reference.arguments, site.vocabulary);
  const path = [
    ...site.path,
    reference.templateRef ? 'templateRef' : reference.inline ? 'inline' : (site.field ?? 'template'),
  ];
  const template = calleeOf(checker, path, site);
  if (template === undefined) return;

  const called = template.name ? `template '${template.name}'` : 'the inline template';
  for (const kind of site.isOpen ? [] : (['parameters', 'artifacts'] as const)) {
    const supplied = new Set(
      [...(inherited?.[kind] ?? []), ...(reference.arguments?.[kind] ?? [])].map(({ name }) => name),
    );
    const lacking =
      kind === 'parameters'
        ? template.inputs?.parameters?.filter((input) => !hasValue(input))
        : template.inputs?.artifacts?.filter(
            (input) => !input.optional && !hasContent(input) && Object.keys(input).every(isNoLocation),
          );
    for (const { name } of lacking ?? []) {
      if (!supplied.has(name))
        findings.error(
          path,
          `inputs.${kind}.${name} was not supplied. Pass it in arguments, or give it a default in ${called}.`,
        );
    }
  }
  const declared = new Set(template.inputs?.parameters?.map((input) => input.name));
  for (const [argumentPath, argument] of given) {
    if (!hasValue(argument)) findings.error(argumentPath, `the argument '${argument.name}' has no value`);
    if (!declared.has(argument.name))
      findings.warning(
        argumentPath,
        `${called} has no input '${argument.name}'${findings.suggest(argument.name, () => declared)}`,
      );
  }
}

/** One with a location that Belay refuses has been reported for that. */
function isNoLocation(field: string): boolean {
  return ['name', 'path', 'mode', 'recurseMode', 'optional', 'archive'].includes(field);
}

/** Undefined when there is none, or when it is known only at run time. */
function calleeOf(
  checker: Checker,
  path: FieldPath,
  { reference, vocabulary }: CallSite,
): Template | undefined {
  const { findings, library, faults, referrers } = checker;
  const { template, templateRef, inline } = reference;
  if ([template, templateRef, inline].filter(Boolean).length > 1) {
    findings.error(path, 'only one of template, templateRef and inline may be given');
    return undefined;
  }
  if (inline) checker.inline.push({ path, template: inline, vocabulary });
  else checkAllTags(findings, path, templateRef ?? template, vocabulary);
  const name = templateRef?.template ?? template ?? '';
  if (isPending(name) || isPending(templateRef?.name ?? '')) return undefined;
  const home = templateRef ? homeOf(templateRef) : checker.home;
  if (!referrers.has(home)) referrers.set(home, checker.anchor ?? path);

  const callee = library.find(checker.home, reference);
  const fault = faults.get(`${home}/${name}`);
  if (callee !== undefined) return callee.template;
  if (fault?.isAbsent && !checker.aboutToRun)
    findings.warning(path, `${fault.message}, so this call was not checked.`);
  else if (fault !== undefined) findings.error(path, fault.message);
  else if (name === '') findings.error(path, 'is required');
  else
    findings.error(
      path,
      `template '${name}' undefined${findings.suggest(name, () => library.namesIn(home))}`,
    );
  return undefined;
}

export function checkHooks(
  checker: Checker,
  path: FieldPath,
  owner: Step | WorkflowSpec,
  vocabulary: Vocabulary,
): void {
  const { findings, library, workflowArguments } = checker;
  const handled = library.find(
    checker.home,
    'name' in owner ? owner : { template: owner.entrypoint },
  )?.template;
  if (hooksOf(owner).exit && handled?.dag?.tasks.some(({ name }) => name === 'onExit')) {
    findings.error(
      [...path, owner.onExit ? 'onExit' : 'hooks'],
      `would share its node with the task 'onExit' of template '${handled.name}'. Rename that task.`,
    );
  }
  const open = { isOpen: checker.isTemplate, inherited: workflowArguments };
  if (owner.onExit) {
    checkCall(checker, { ...open, path, field: 'onExit', reference: { template: owner.onExit }, vocabulary });
    if (owner.hooks?.exit)
      findings.error([...path, 'onExit'], 'is the same as hooks.exit. Keep one of the two.');
  }
  for (const [name, hook] of Object.entries(owner.hooks ?? {})) {
    const at = [...path, 'hooks', name];
    if (hook.expression) checkExpression(findings, [...at, 'expression'], hook.expression, vocabulary);
    else if (name !== 'exit') findings.error([...at, 'expression'], "is required for any hook but 'exit'");
    const inherits =
      name === 'exit' && !hook.arguments?.parameters?.length && !hook.arguments?.artifacts?.length;
    checkCall(checker, { ...(inherits && open), path: at, reference: hook, vocabulary });
  }
}

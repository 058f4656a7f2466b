import type { FieldPath } from '@belay/core';
import { hasContent } from '../spec/artifacts.ts';
import type { Parameters, Template, WorkflowSpec, WorkflowStep } from '../spec/schema.ts';
import { hooksOf, templateScopeOf, type Reference } from '../spec/template-library.ts';
import type { CheckContext } from './context.ts';
import { checkArguments, hasValue } from './data.ts';
import type { KnownVariables } from './known-variables.ts';
import { checkAllTags, checkExpression, hasTags } from './tags.ts';

/** A place that names a template to run. */
export interface CallSite {
  /** The path of the object that holds the reference. */
  readonly path: FieldPath;
  /** The field that holds a template's name, if not `template`. */
  readonly field?: string;
  readonly reference: Reference & Pick<WorkflowStep, 'arguments'>;
  /** Arguments that come from elsewhere, and need not all be used. */
  readonly inherited?: Parameters | undefined;
  /** Whether more arguments may come later. */
  readonly isOpen?: boolean | undefined;
  readonly known: KnownVariables;
}

export function checkCall(context: CheckContext, site: CallSite): void {
  const { problems } = context;
  const { reference, inherited } = site;
  const given = checkArguments(problems, [...site.path, 'arguments'], reference.arguments, site.known);
  const path = [
    ...site.path,
    reference.templateRef ? 'templateRef' : reference.inline ? 'inline' : (site.field ?? 'template'),
  ];
  const template = calleeOf(context, path, site);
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
        problems.error(
          path,
          `inputs.${kind}.${name} was not supplied. Pass it in arguments, or give it a default in ${called}.`,
        );
    }
  }
  const declared = new Set(template.inputs?.parameters?.map((input) => input.name));
  for (const [argumentPath, argument] of given) {
    if (!hasValue(argument)) problems.error(argumentPath, `the argument '${argument.name}' has no value`);
    if (!declared.has(argument.name))
      problems.warning(
        argumentPath,
        `${called} has no input '${argument.name}'${problems.suggest(argument.name, () => declared)}`,
      );
  }
}

/** An artifact with a location that Belay refuses has been reported already. */
function isNoLocation(field: string): boolean {
  return ['name', 'path', 'mode', 'recurseMode', 'optional', 'archive'].includes(field);
}

/** Undefined when there is none, or when it is known only at run time. */
function calleeOf(
  context: CheckContext,
  path: FieldPath,
  { reference, known }: CallSite,
): Template | undefined {
  const { problems, library, lookupFailures, referrers } = context;
  const { template, templateRef, inline } = reference;
  if ([template, templateRef, inline].filter(Boolean).length > 1) {
    problems.error(path, 'only one of template, templateRef and inline may be given');
    return undefined;
  }
  if (inline) context.inline.push({ path, template: inline, known });
  else checkAllTags(problems, path, templateRef ?? template, known);
  const name = templateRef?.template ?? template ?? '';
  if (hasTags(name) || hasTags(templateRef?.name ?? '')) return undefined;
  const templateScope = templateRef ? templateScopeOf(templateRef) : context.templateScope;
  if (!referrers.has(templateScope)) referrers.set(templateScope, context.referrer ?? path);

  const callee = library.find(context.templateScope, reference);
  const failure = lookupFailures.get(`${templateScope}/${name}`);
  if (callee !== undefined) return callee.template;
  if (failure?.isNotFound && !context.aboutToRun)
    problems.warning(path, `${failure.message}, so this call was not checked.`);
  else if (failure !== undefined) problems.error(path, failure.message);
  else if (name === '') problems.error(path, 'is required');
  else
    problems.error(
      path,
      `template '${name}' undefined${problems.suggest(name, () => library.namesIn(templateScope))}`,
    );
  return undefined;
}

export function checkHooks(
  context: CheckContext,
  path: FieldPath,
  owner: WorkflowStep | WorkflowSpec,
  known: KnownVariables,
): void {
  const { problems, library, workflowArguments } = context;
  const handled = library.find(
    context.templateScope,
    'name' in owner ? owner : { template: owner.entrypoint },
  )?.template;
  if (hooksOf(owner).exit && handled?.dag?.tasks.some(({ name }) => name === 'onExit')) {
    problems.error(
      [...path, owner.onExit ? 'onExit' : 'hooks'],
      `would share its node with the task 'onExit' of template '${handled.name}'. Rename that task.`,
    );
  }
  const open = { isOpen: context.isTemplate, inherited: workflowArguments };
  if (owner.onExit) {
    checkCall(context, { ...open, path, field: 'onExit', reference: { template: owner.onExit }, known });
    if (owner.hooks?.exit)
      problems.error([...path, 'onExit'], 'is the same as hooks.exit. Keep one of the two.');
  }
  for (const [name, hook] of Object.entries(owner.hooks ?? {})) {
    const at = [...path, 'hooks', name];
    if (hook.expression) checkExpression(problems, [...at, 'expression'], hook.expression, known);
    else if (name !== 'exit') problems.error([...at, 'expression'], "is required for any hook but 'exit'");
    const inherits =
      name === 'exit' && !hook.arguments?.parameters?.length && !hook.arguments?.artifacts?.length;
    checkCall(context, { ...(inherits && open), path: at, reference: hook, known });
  }
}

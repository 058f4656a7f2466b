import type { Parameters, Template, WorkflowSpec, WorkflowStep } from '../spec/schema.ts';
import { hooksOf, templateScopeOf, type Reference } from '../spec/template-library.ts';
import { hasLocation } from './artifacts.ts';
import type { CheckContext } from './context.ts';
import { checkArguments, hasValue } from './data.ts';
import type { Field } from './field.ts';
import { hasTags } from './tags.ts';

/** A place that names a template to run. */
interface CallSite {
  readonly reference: Reference & Pick<WorkflowStep, 'arguments'>;
  /** The key that holds the template's name, if not `template`. */
  readonly key?: string;
  /** Arguments that come from elsewhere, and need not all be used. */
  readonly inherited?: Parameters | undefined;
  /** Whether more arguments may come later. */
  readonly isOpen?: boolean | undefined;
}

export function checkCall(context: CheckContext, caller: Field, site: CallSite): void {
  const { reference, key = 'template', inherited, isOpen } = site;
  const field = caller.at(reference.templateRef ? 'templateRef' : reference.inline ? 'inline' : key);
  const template = calleeOf(context, field, reference);
  const given = checkArguments(
    caller.at('arguments'),
    reference.arguments,
    template && (template.inputs ?? {}),
  );
  if (template === undefined) return;

  const callee = template.name ? `template '${template.name}'` : 'the inline template';
  const { parameters = [], artifacts = [] } = template.inputs ?? {};
  const required = {
    parameters: parameters.filter((input) => !hasValue(input)),
    artifacts: artifacts.filter((input) => !input.optional && !hasLocation(input)),
  };
  const remedy = `Pass it in arguments, or give it a default in ${callee}.`;
  for (const kind of isOpen ? [] : (['parameters', 'artifacts'] as const)) {
    const all = [...(inherited?.[kind] ?? []), ...(reference.arguments?.[kind] ?? [])];
    const supplied = new Set(all.map(({ name }) => name));
    for (const { name } of required[kind])
      if (!supplied.has(name)) field.error(`inputs.${kind}.${name} was not supplied. ${remedy}`);
  }
  const declared = new Set(parameters.map(({ name }) => name));
  for (const [at, argument] of given) {
    const { name } = argument;
    if (!hasValue(argument)) at.error(`the argument '${name}' has no value`);
    if (!declared.has(name))
      at.warning(`${callee} has no input '${name}'${at.suggest(name, () => declared)}`);
  }
}

/** Undefined when there is none, or when it is known only at run time. */
function calleeOf(context: CheckContext, field: Field, reference: Reference): Template | undefined {
  const { library, lookupFailures, referrers } = context;
  const { template, templateRef, inline } = reference;
  if ([template, templateRef, inline].filter(Boolean).length > 1) {
    field.error('only one of template, templateRef and inline may be given');
    return undefined;
  }
  if (inline) context.unchecked.push([field, inline]);
  else field.checkTags(templateRef ?? template);
  const name = templateRef?.template ?? template ?? '';
  if (hasTags(name) || hasTags(templateRef?.name ?? '')) return undefined;
  const scope = templateRef ? templateScopeOf(templateRef) : context.templateScope;
  if (!referrers.has(scope)) referrers.set(scope, context.referrer ?? field.path);

  const callee = library.find(context.templateScope, reference);
  if (callee !== undefined) return callee.template;
  const failure = lookupFailures.get(`${scope}/${name}`);
  if (failure?.isNotFound && !context.aboutToRun)
    field.warning(`${failure.message}, so this call was not checked.`);
  else if (failure !== undefined) field.error(failure.message);
  else if (name === '') field.error('is required');
  else field.error(`template '${name}' undefined${field.suggest(name, () => library.namesIn(scope))}`);
  return undefined;
}

export function checkHooks(context: CheckContext, field: Field, owner: WorkflowStep | WorkflowSpec): void {
  const reference = 'name' in owner ? owner : { template: owner.entrypoint };
  const handled = context.library.find(context.templateScope, reference)?.template;
  if (hooksOf(owner).exit && handled?.dag?.tasks.some(({ name }) => name === 'onExit')) {
    const message = `would share its node with the task 'onExit' of template '${handled.name}'. Rename that task.`;
    field.at(owner.onExit ? 'onExit' : 'hooks').error(message);
  }
  const inheriting = { isOpen: context.isTemplate, inherited: context.workflowArguments };
  if (owner.onExit) {
    checkCall(context, field, { ...inheriting, key: 'onExit', reference: { template: owner.onExit } });
    if (owner.hooks?.exit) field.at('onExit').error('is the same as hooks.exit. Keep one of the two.');
  }
  for (const [name, hook] of Object.entries(owner.hooks ?? {})) {
    const at = field.at('hooks', name);
    if (hook.expression) at.at('expression').checkExpression(hook.expression);
    else if (name !== 'exit') at.at('expression').error("is required for any hook but 'exit'");
    const inherits =
      name === 'exit' && !hook.arguments?.parameters?.length && !hook.arguments?.artifacts?.length;
    checkCall(context, at, { ...(inherits && inheriting), reference: hook });
  }
}

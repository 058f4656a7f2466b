import type { FieldPath } from '@belay/core';
import { Scope } from '@belay/expressions';
import type { Hook, Parameter, Parameters, Step, Template, WorkflowSpec } from '../spec/schema.ts';
import { exitHandlerOf } from '../spec/settings.ts';
import { givenFields, support } from '../spec/support.ts';
import { indexed, type Findings } from './findings.ts';
import { checkTags, isPending, type Vocabulary } from './vocabulary.ts';

/** What every check of one workflow needs. */
export interface Checker {
  readonly findings: Findings;
  readonly templates: ReadonlyMap<string, Template>;
  readonly workflowArguments: readonly Parameter[];
}

/** A place that names a template to run. */
export interface CallSite {
  /** Of the field that holds the template's name. */
  readonly path: FieldPath;
  readonly template: string | undefined;
  readonly arguments: Parameters | undefined;
  /** Arguments that come from elsewhere, and need not all be used. */
  readonly inherited?: readonly Parameter[] | undefined;
  readonly vocabulary: Vocabulary;
}

export function checkCall({ findings, templates }: Checker, site: CallSite): void {
  const { path, template: name = '', inherited = [] } = site;
  const argumentsPath = [...path.slice(0, -1), 'arguments'];
  const given = checkArguments(findings, argumentsPath, site.arguments, site.vocabulary);
  const template = templates.get(name);
  if (template === undefined) {
    if (name === '') findings.error(path, 'is required');
    else if (isPending(name)) findings.refuse(path, 'a template name that holds a tag');
    else
      findings.error(path, `template '${name}' undefined${findings.suggest(name, () => templates.keys())}`);
    return;
  }

  const inputs = template.inputs?.parameters ?? [];
  const supplied = new Set(
    [...inherited, ...given.map(([, argument]) => argument)].map((argument) => argument.name),
  );
  for (const input of inputs) {
    if (supplied.has(input.name) || (input.value ?? input.default) !== undefined) continue;
    if (givenFields(input).includes('valueFrom')) continue;
    const remedy = `Pass it in arguments, or give it a default in template '${name}'.`;
    findings.error(path, `inputs.parameters.${input.name} was not supplied. ${remedy}`);
  }
  const declared = new Set(inputs.map((input) => input.name));
  for (const [argumentPath, argument] of given) {
    if ((argument.value ?? argument.default) === undefined && !givenFields(argument).includes('valueFrom')) {
      findings.error(argumentPath, `the argument '${argument.name}' has no value`);
    }
    if (declared.has(argument.name)) continue;
    const hint = findings.suggest(argument.name, () => declared);
    findings.warning(argumentPath, `template '${name}' has no input '${argument.name}'${hint}`);
  }
}

export function checkArguments(
  findings: Findings,
  path: FieldPath,
  container: Parameters | undefined,
  vocabulary: Vocabulary,
): [FieldPath, Parameter][] {
  const parameters = checkParameters(findings, path, container, vocabulary);
  for (const [at, { value, default: fallback, enum: choices }] of parameters) {
    const chosen = value ?? fallback;
    if (choices && chosen !== undefined && !isPending(chosen) && !choices.includes(chosen)) {
      findings.error(at, `the value must be one of: ${choices.join(', ')}`);
    }
  }
  return parameters;
}

/** What arguments and inputs have in common. */
export function checkParameters(
  findings: Findings,
  path: FieldPath,
  container: Parameters | undefined,
  vocabulary: Vocabulary,
): [FieldPath, Parameter][] {
  findings.support(path, container, support.parameters);
  const parameters = indexed([...path, 'parameters'], container?.parameters);
  findings.names(
    parameters.map(([at, { name }]) => [at, name]),
    'parameter',
  );
  for (const [at, parameter] of parameters) {
    findings.support(at, parameter, support.parameter);
    checkTags(findings, [...at, 'value'], parameter.value, vocabulary);
    checkTags(findings, [...at, 'default'], parameter.default, vocabulary);
    if (parameter.globalName)
      findings.warning([...at, 'globalName'], "'globalName' has an effect only on an output.");
  }
  return parameters;
}

/** Values may name each other, but not in a circle. */
export function checkParameterCycles(
  findings: Findings,
  root: 'workflow' | 'inputs',
  parameters: readonly (readonly [FieldPath, Parameter])[],
): void {
  const tagOf = ({ name }: Parameter): string => `${root}.parameters.${name}`;
  const texts = new Map(parameters.map(([, it]) => [tagOf(it), { authored: it.value ?? it.default ?? '' }]));
  const scope = new Scope((name) => texts.get(name) ?? '');
  for (const [path, parameter] of parameters) {
    if (findings.attempt(path, () => scope.value(tagOf(parameter))) === undefined) return;
  }
}

export function checkExitHandler(
  checker: Checker,
  path: FieldPath,
  owner: Step | WorkflowSpec,
  vocabulary: Vocabulary,
): void {
  const { findings, templates, workflowArguments } = checker;
  const handler = exitHandlerOf(owner, workflowArguments);
  const context = { vocabulary, inherited: handler?.arguments };
  const handled = templates.get(('name' in owner ? owner.template : owner.entrypoint) ?? '');
  if (handler && handled?.dag?.tasks.some(({ name }) => name === 'onExit')) {
    findings.error(
      [...path, owner.onExit ? 'onExit' : 'hooks'],
      `would share its node with the task 'onExit' of template '${handled.name}'. Rename that task.`,
    );
  }
  if (owner.onExit) {
    checkCall(checker, {
      ...context,
      path: [...path, 'onExit'],
      template: owner.onExit,
      arguments: undefined,
    });
    if (owner.hooks?.exit)
      findings.error([...path, 'onExit'], 'is the same as hooks.exit. Keep one of the two.');
  }
  for (const [name, hook] of Object.entries<Hook>(owner.hooks ?? {})) {
    const at = [...path, 'hooks', name];
    if (name !== 'exit') findings.refuse(at, "a hook other than 'exit'");
    else if (!findings.support(at, hook, support.hook)) {
      checkCall(checker, {
        ...context,
        path: [...at, 'template'],
        template: hook.template,
        arguments: hook.arguments,
      });
    }
  }
}

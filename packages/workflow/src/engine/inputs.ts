import { BelayError } from '@belay/core';
import type { Authored, Scope, Variables } from '@belay/expressions';
import { parametersJson } from '../spec/go-records.ts';
import type { Parameter } from '../spec/schema.ts';
import type { ParameterValue } from '../status.ts';
import type { Call, Run } from './call.ts';
import type { NewNode } from './node-tree.ts';

type Entry = Pick<Call, 'name' | 'template' | 'arguments' | 'caller' | 'locals'>;

export function variablesFrom(entries: Iterable<readonly [string, string | Authored]>): Variables {
  const values = new Map(entries);
  return (name) => values.get(name);
}

/**
 * What a template sees, and what its node records of that. Inputs already on the node stand, so a restart
 * cannot change them.
 */
export function enterTemplate(run: Run, call: Entry): { scope: Scope; fields: Omit<NewNode, 'type'> } {
  const { template } = call;
  const own: Variables = (name) => {
    if (name === 'node.name') return call.name;
    if (name === 'pod.name') return run.nodes.podName(call.name, template.name);
    const path = template.outputs?.parameters?.find(
      (output) => name === `outputs.parameters.${output.name}.path`,
    )?.valueFrom?.path;
    return path === undefined ? undefined : { authored: path };
  };
  const outer = run.globals.with((name) => call.locals(name) ?? own(name));
  const parameters = run.nodes.named(call.name)?.inputs?.parameters ?? resolveInputs(call, outer);
  const inputs = variablesFrom(parameters.map(({ name, value }) => [`inputs.parameters.${name}`, value]));
  const all = (): string =>
    parametersJson(parameters.map((input, index) => ({ ...template.inputs?.parameters?.[index], ...input })));
  const scope = outer.with((name) => (name === 'inputs.parameters' ? all() : inputs(name)));
  const title = template.annotations?.['workflows.argoproj.io/display-name'];
  return {
    scope,
    fields: {
      templateName: template.name,
      inputs: parameters.length > 0 ? { parameters } : undefined,
      displayName: title ? scope.fill(title) : undefined,
    },
  };
}

/** An input takes the caller's argument, else its own value, else its default. */
function resolveInputs(call: Entry, outer: Scope): ParameterValue[] {
  const declared = call.template.inputs?.parameters ?? [];
  if (declared.length === 0) return [];
  // Where both templates have a variable, such as `retries`, an argument means that of the one it is written in.
  const caller = call.caller.orElse(call.locals);
  const given = new Map(
    call.arguments.map((argument) => [argument.name, argument.value ?? argument.default]),
  );
  const source = (input: Parameter): Authored => {
    const argument = given.get(input.name);
    const own = input.value ?? input.default;
    if (argument !== undefined && !(own !== undefined && isMissingOutput(argument, caller))) {
      return { authored: argument, scope: caller };
    }
    if (own !== undefined) return { authored: own };
    throw new BelayError('InvalidWorkflow', `inputs.parameters.${input.name} was not supplied`);
  };
  const scope = outer.with(
    variablesFrom(declared.map((input) => [`inputs.parameters.${input.name}`, source(input)])),
  );
  return declared.map(({ name }) => ({ name, value: scope.value(`inputs.parameters.${name}`) ?? '' }));
}

/** The argument is nothing but an output of a step that did not run. */
function isMissingOutput(argument: string, caller: Scope): boolean {
  const [, tag, step] = /^\{\{\s*(((?:steps|tasks)\.[^.]+)\.outputs\.[^\s{}]+)\s*\}\}$/.exec(argument) ?? [];
  if (tag === undefined || caller.value(tag) !== undefined) return false;
  return ['Skipped', 'Omitted'].includes(caller.value(`${step}.status`) ?? '');
}

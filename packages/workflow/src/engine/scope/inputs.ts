import { BelayError } from '@belay/core';
import { variablesFrom, type Authored, type Scope, type Variables } from '@belay/expressions';
import { argo } from '../../names.ts';
import { clusterNamedBy, readClusterName, takesCluster } from '../../spec/cluster.ts';
import { parametersJson } from '../../spec/go-records.ts';
import type { Parameter, Parameters } from '../../spec/schema.ts';
import { clusterOf, isCluster } from '../../status/cluster.ts';
import type { NodeStatus, ParameterValue } from '../../status/types.ts';
import type { Routine } from '../coroutines/scheduler.ts';
import type { Call } from '../flow/call.ts';
import type { NewNode } from '../nodes/node-tree.ts';
import { ask, type AskOptions } from '../protocol/ask.ts';
import type { RunState } from '../run-state.ts';
import { inputArtifacts } from './artifacts.ts';
import { sourceOf, withLiteralValue } from './parameters.ts';

type TemplateCall = Pick<
  Call,
  'name' | 'template' | 'origin' | 'arguments' | 'caller' | 'locals' | 'boundary'
>;

/** A template's variables, and the inputs that its node records. Stored inputs are kept, so a restart cannot change them. */
export function enterTemplate(
  run: RunState,
  call: TemplateCall,
): { scope: Scope; fields: Omit<NewNode, 'type'> } {
  const { template } = call;
  const outer = outerScope(run, call);
  const stored = run.nodes.named(call.name)?.inputs;
  const caller = callerScope(run, call);
  const parameters =
    stored?.parameters?.filter((input) => !isCluster(input)) ??
    resolveInputs(call, inputScope(call, outer, caller));
  const inputs = variablesFrom(parameters.map(({ name, value }) => [`inputs.parameters.${name}`, value]));
  const all = (): string =>
    parametersJson(parameters.map((input, index) => ({ ...template.inputs?.parameters?.[index], ...input })));
  const scope = outer.with(
    Object.assign((name: string) => (name === 'inputs.parameters' ? all() : inputs(name)), {
      names: inputs.names,
    }),
  );
  const artifacts =
    stored?.artifacts ??
    (template.inputs?.artifacts
      ? inputArtifacts(
          template,
          call.arguments.artifacts ?? [],
          { scope: caller, held: call.boundary?.inputs?.artifacts ?? [] },
          scope.with(() => undefined),
        )
      : []);
  const title = template.annotations?.[`${argo}/display-name`];
  const unlessEmpty = <T>(list: T[]): T[] | undefined => (list.length > 0 ? list : undefined);
  return {
    scope,
    fields: {
      ...call.origin,
      inputs:
        parameters.length + artifacts.length > 0
          ? { parameters: unlessEmpty(parameters), artifacts: unlessEmpty(artifacts) }
          : undefined,
      displayName: title ? scope.fill(title) : undefined,
    },
  };
}

/** The template's own `belay/cluster`, or else its boundary's. A node that has begun never moves to another cluster. */
export function clusterFor(run: RunState, call: TemplateCall, scope: Scope): string | undefined {
  const { name, template, boundary } = call;
  if (!takesCluster(template)) return undefined;
  const existing = run.nodes.named(name);
  const stored = existing && clusterOf(existing);
  const written = clusterNamedBy(template);
  // A tag may give another value by now. That matters only if a retry may have been given another parameter.
  const mayBeOverridden = run.outbox.attempt > 1 && written?.includes('workflow.parameters');
  if (stored !== undefined && written?.includes('{{') && !mayBeOverridden) return stored;
  const cluster =
    written === undefined
      ? boundary && clusterOf(boundary)
      : readClusterName(scope.fill(written, { strict: true }));
  if (existing === undefined || cluster === stored) return cluster;
  const [from, to] = [stored, cluster].map((each) =>
    each === undefined ? "the workflow's own cluster" : `the cluster ${each}`,
  );
  throw new BelayError('InvalidWorkflow', `it began in ${from}, and cannot move to ${to}`, {
    remedy: 'Submit the workflow again.',
  });
}

/** The call's arguments, with the value of each input that comes from a ConfigMap. */
export function* withConfigMaps(
  run: RunState,
  call: TemplateCall & Pick<Call, 'cancelScope'>,
): Routine<Parameters> {
  const given = new Map(call.arguments.parameters?.map((argument) => [argument.name, argument]));
  for (const input of call.template.inputs?.parameters ?? []) {
    const argument = given.get(input.name);
    const source = argument ?? input;
    if (source.valueFrom?.configMapKeyRef === undefined || argument?.value !== undefined) continue;
    const resolvedSoFar = { ...call, arguments: { parameters: [...given.values()] } };
    const caller = callerScope(run, call);
    const scope = argument ? caller : inputScope(resolvedSoFar, outerScope(run, call), caller);
    const options = { id: `input ${input.name} ${call.name}`, cancelScope: call.cancelScope };
    given.set(input.name, yield* fromConfigMap(run, source, scope, options));
  }
  return { ...call.arguments, parameters: [...given.values()] };
}

/** The call's arguments, with each value from a ConfigMap taken from the inputs of an earlier node. */
export function withStored(
  { template, arguments: given }: TemplateCall,
  earlier: NodeStatus | undefined,
): Parameters {
  const byName = new Map(given.parameters?.map((argument) => [argument.name, argument]));
  for (const { name, value } of earlier?.inputs?.parameters ?? []) {
    const source = byName.get(name) ?? template.inputs?.parameters?.find((input) => input.name === name);
    if (source?.valueFrom?.configMapKeyRef) byName.set(name, withLiteralValue(source, value));
  }
  return { ...given, parameters: [...byName.values()] };
}

/** A key or a ConfigMap that is missing gives the default, if there is one. */
export function* fromConfigMap(
  { outbox }: RunState,
  parameter: Parameter,
  scope: Scope,
  options: AskOptions,
): Routine<Parameter> {
  const { configMapKeyRef: reference, default: fallback = parameter.default } = parameter.valueFrom ?? {};
  const [name = '', key = ''] = [reference?.name, reference?.key].map((text) =>
    scope.fill(text ?? '', { strict: true }),
  );
  const value = yield* ask(outbox, { kind: 'configMapKey', name, key }, options);
  const chosen =
    value ??
    (fallback === undefined ? undefined : scope.fill(fallback)) ??
    (reference?.optional ? '' : undefined);
  if (chosen !== undefined) return withLiteralValue(parameter, chosen);
  const reason = `the parameter '${parameter.name}' needs the key '${key}' of the ConfigMap '${name}', which is not there`;
  throw new BelayError('InvalidWorkflow', reason, { remedy: 'Create it, or give valueFrom a default.' });
}

function ownVariables(run: RunState, { name: node, template }: TemplateCall): Variables {
  const paths = variablesFrom([
    ...(template.outputs?.parameters ?? []).flatMap(({ name, valueFrom }) =>
      valueFrom?.path ? [[`outputs.parameters.${name}.path`, { authored: valueFrom.path }] as const] : [],
    ),
    ...(template.outputs?.artifacts ?? []).flatMap(({ name, path }) =>
      path ? [[`outputs.artifacts.${name}.path`, { authored: path }] as const] : [],
    ),
    ...(template.inputs?.artifacts ?? []).flatMap(({ name, path }) =>
      path
        ? ['', '.path'].map((suffix) => [`inputs.artifacts.${name}${suffix}`, { authored: path }] as const)
        : [],
    ),
  ]);
  return (name) =>
    name === 'node.name' ? node : name === 'pod.name' ? run.nodes.podName(node, template.name) : paths(name);
}

/** An inline template is part of its caller's text, so it also has the caller's variables. */
function outerScope(run: RunState, call: TemplateCall): Scope {
  const { nodes, outbox } = run;
  const now = (): number =>
    Date.parse(nodes.named(call.name)?.startedAt ?? '') || Math.floor(run.scheduler.now / 1000) * 1000;
  const base = call.template.name === '' ? call.caller : run.globals.scope;
  return base.with(ownVariables(run, call)).with(call.locals, { now, seed: outbox.seedOf(call.name) });
}

/** Where both templates have a variable, such as `retries`, an argument means that of the one it is written in. */
function callerScope(run: RunState, call: TemplateCall): Scope {
  return call.caller.orElse(call.locals).orElse(ownVariables(run, call));
}

/** An input takes the caller's argument, else its own value, else its default. */
function inputScope(
  { template, arguments: { parameters = [] } }: TemplateCall,
  outer: Scope,
  caller: Scope,
): Scope {
  const given = new Map(parameters.map((argument) => [argument.name, argument]));
  const declared = new Map(
    template.inputs?.parameters?.map((input) => [`inputs.parameters.${input.name}`, input]),
  );
  const source = (name: string): string | Authored | undefined => {
    const input = declared.get(name);
    if (input === undefined) return undefined;
    const [argument, own] = [given.get(input.name), sourceOf(input)];
    const passed = argument && sourceOf(argument, { scope: caller, strict: true });
    const chosen =
      own !== undefined && typeof passed === 'object' && isMissingOutput(passed.authored, caller)
        ? own
        : (passed ?? own);
    if (chosen !== undefined) return chosen;
    throw new BelayError('InvalidWorkflow', `${name} was not supplied`);
  };
  return outer.with(Object.assign(source, { names: () => declared.keys() }));
}

function resolveInputs({ template }: TemplateCall, scope: Scope): ParameterValue[] {
  return (template.inputs?.parameters ?? []).map(({ name }) => ({
    name,
    value: scope.value(`inputs.parameters.${name}`) ?? '',
  }));
}

/** The argument is nothing but an output of a step that did not run. */
function isMissingOutput(argument: string, caller: Scope): boolean {
  const [, tag, step] = /^\{\{\s*(((?:steps|tasks)\.[^.]+)\.outputs\.[^\s{}]+)\s*\}\}$/.exec(argument) ?? [];
  if (tag === undefined || caller.value(tag) !== undefined) return false;
  return ['Skipped', 'Omitted'].includes(caller.value(`${step}.status`) ?? '');
}

// An input's own value is read only by a call that passes no argument for it, so only then must its tags resolve.
import type { Parameters, Template, Workflow } from '../spec/schema.ts';
import {
  hooksOf,
  membersOf,
  templatesInUse,
  templatesOf,
  type Reference,
  type TemplateLibrary,
} from '../spec/template-library.ts';
import { checkArtifacts } from './artifacts.ts';
import { checkParameterCycles, checkParameters } from './data.ts';
import type { Field } from './field.ts';
import type { KnownVariables } from './known-variables.ts';

/** For each template with a call that is known now, the inputs that some call leaves out, as `parameters.NAME`. */
export type OmittedInputs = ReadonlyMap<Template, ReadonlySet<string>>;

type Call = Reference & { readonly arguments?: Parameters | undefined };

export function omittedInputs(
  workflow: Workflow,
  library: TemplateLibrary,
  isTemplate = false,
): OmittedInputs {
  const { spec, imported = {} } = workflow;
  const omitted = new Map<Template, Set<string>>();
  const add = (templateScope: string, call: Call): void => {
    const callee = library.find(templateScope, call)?.template;
    if (callee === undefined) return;
    const [given, names] = [new Set(namesIn(call.arguments)), omitted.get(callee) ?? new Set<string>()];
    for (const name of namesIn(callee.inputs)) if (!given.has(name)) names.add(name);
    omitted.set(callee, names);
  };
  // A call without arguments of its own may get the workflow's, which a WorkflowTemplate does not know yet.
  const addInheriting = (templateScope: string, call: Call): void => {
    if (namesIn(call.arguments).length > 0) add(templateScope, call);
    else if (!isTemplate) add(templateScope, { ...call, arguments: spec.arguments });
  };
  const addCallsIn = (templateScope: string, templates: Template[]): void => {
    for (const member of templatesOf({ spec: { templates } }).flatMap(membersOf)) {
      add(templateScope, member);
      for (const hook of Object.values(hooksOf(member))) addInheriting(templateScope, hook);
    }
  };
  for (const call of [{ template: spec.entrypoint }, ...Object.values(hooksOf(spec))])
    addInheriting(library.local, call);
  addCallsIn(library.local, [...templatesInUse(spec)]);
  for (const [key, template] of Object.entries(imported)) addCallsIn(key.split('/', 2).join('/'), [template]);
  return omitted;
}

function namesIn({ parameters = [], artifacts = [] }: Parameters = {}): string[] {
  return [
    ...parameters.map(({ name }) => `parameters.${name}`),
    ...artifacts.map(({ name }) => `artifacts.${name}`),
  ];
}

/** `omitted` is undefined for a template whose callers are elsewhere. */
export function checkInputs(
  field: Field,
  inputs: Parameters | undefined,
  omitted: ReadonlySet<string> | undefined,
): void {
  const { known } = field;
  const knownTo = (name: string): KnownVariables =>
    omitted === undefined
      ? { ...known, mayBeUnread: true }
      : omitted.has(name)
        ? known
        : { ...known, has: () => true };
  const parameters = checkParameters(field.at('parameters'), inputs?.parameters, ({ name }) =>
    knownTo(`parameters.${name}`),
  );
  checkParameterCycles(
    'inputs',
    parameters.filter(([, { name }]) => omitted?.has(`parameters.${name}`)),
  );
  checkArtifacts(field.at('artifacts'), inputs?.artifacts, {
    knownToSource: ({ name }) => knownTo(`artifacts.${name}`),
  });
}

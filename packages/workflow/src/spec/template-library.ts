import type { Hook, Template, TemplateRef, Workflow, WorkflowSpec, WorkflowStep } from './schema.ts';

/** One of the three ways to name a template. */
export type Reference = Pick<WorkflowStep, 'template' | 'templateRef' | 'inline'>;

/** A template and its `templateScope`, where the templates that it names are looked up: `local/WORKFLOW`, `namespaced/NAME` or `cluster/NAME`. */
export interface Callee {
  readonly template: Template;
  readonly templateScope: string;
}

export function templateScopeOf({ name, clusterScope }: Pick<TemplateRef, 'name' | 'clusterScope'>): string {
  return `${clusterScope ? 'cluster' : 'namespaced'}/${name}`;
}

export function describeTemplateScope(templateScope: string): string {
  return templateScope
    .replace(/^namespaced\//, 'WorkflowTemplate ')
    .replace(/^cluster\//, 'ClusterWorkflowTemplate ');
}

/** Every template that one workflow can call. */
export class TemplateLibrary {
  readonly local: string;
  readonly #own: ReadonlyMap<string, Template>;
  #imported: Readonly<Record<string, Template>>;

  constructor({ metadata, spec, imported = {} }: Workflow) {
    this.local = `local/${metadata.name ?? ''}`;
    this.#own = new Map(spec.templates?.map((template) => [template.name, template]));
    this.#imported = imported;
  }

  /** `status.storedTemplates` */
  get imported(): Readonly<Record<string, Template>> {
    return this.#imported;
  }

  /** A template that the library has already is not replaced. */
  add(templates: Readonly<Record<string, Template>> = {}): void {
    this.#imported = { ...templates, ...this.#imported };
  }

  /** `from` is the scope of the template that holds the reference. */
  find(from: string, { template: name = '', templateRef, inline }: Reference): Callee | undefined {
    const templateScope = templateRef ? templateScopeOf(templateRef) : from;
    const template =
      inline ??
      (templateScope.startsWith('local/')
        ? this.#own.get(name)
        : this.#imported[`${templateScope}/${templateRef?.template ?? name}`]);
    return template && { template, templateScope };
  }

  namesIn(templateScope: string): string[] {
    if (templateScope.startsWith('local/')) return [...this.#own.keys()];
    return Object.keys(this.#imported).flatMap((key) =>
      key.startsWith(`${templateScope}/`) ? key.slice(templateScope.length + 1) : [],
    );
  }
}

export function membersOf({ steps = [], dag }: Template): WorkflowStep[] {
  return [...steps.flat(), ...(dag?.tasks ?? [])];
}

/** `onExit` is the older spelling of `hooks.exit`. */
export function hooksOf({ onExit, hooks }: WorkflowStep | WorkflowSpec): Readonly<Record<string, Hook>> {
  return onExit ? { ...hooks, exit: { template: onExit } } : (hooks ?? {});
}

/** All that a template calls, those in its inline templates included. */
export function referencesIn(template: Template): Reference[] {
  return membersOf(template).flatMap((member) => [
    ...(member.inline ? referencesIn(member.inline) : [member]),
    ...Object.values(hooksOf(member)),
  ]);
}

/** A workflow's own, inline and imported templates. */
export function templatesOf({ spec, imported = {} }: Pick<Workflow, 'spec' | 'imported'>): Template[] {
  const withInline = (template: Template): Template[] => [
    template,
    ...membersOf(template).flatMap(({ inline }) => (inline ? withInline(inline) : [])),
  ];
  return [...(spec.templates ?? []), ...Object.values(imported)].flatMap(withInline);
}

/** All of a workflow's own templates. Of a WorkflowTemplate, which may serve many purposes, only those that are reachable. */
export function templatesInUse(spec: WorkflowSpec): Set<Template> {
  const { templates = [], entrypoint, workflowTemplateRef } = spec;
  if (workflowTemplateRef === undefined) return new Set(templates);
  const byName = new Map(templates.map((template) => [template.name, template]));
  const called = (references: readonly Reference[]): Template[] =>
    references.flatMap(({ template = '' }) =>
      template.includes('{{') ? templates : (byName.get(template) ?? []),
    );
  const reached = new Set(called([{ template: entrypoint }, ...Object.values(hooksOf(spec))]));
  for (const template of reached) for (const next of called(referencesIn(template))) reached.add(next);
  return reached;
}

import type { Hook, Step, Template, TemplateRef, Workflow, WorkflowSpec } from './schema.ts';

/** One of the three ways to name a template. */
export type Reference = Pick<Step, 'template' | 'templateRef' | 'inline'>;

/** A template, and where the names in it are looked up: `local/WORKFLOW`, `namespaced/NAME` or `cluster/NAME`. */
export interface Callee {
  readonly template: Template;
  readonly home: string;
}

export function homeOf({ name, clusterScope }: Pick<TemplateRef, 'name' | 'clusterScope'>): string {
  return `${clusterScope ? 'cluster' : 'namespaced'}/${name}`;
}

export function describeHome(home: string): string {
  return home.replace(/^namespaced\//, 'WorkflowTemplate ').replace(/^cluster\//, 'ClusterWorkflowTemplate ');
}

/** Every template that one workflow can call. */
export class Library {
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

  /** Those that it has stay as they are. */
  add(templates: Readonly<Record<string, Template>> = {}): void {
    this.#imported = { ...templates, ...this.#imported };
  }

  /** `from` is the home of the template that holds the reference. */
  find(from: string, { template: name = '', templateRef, inline }: Reference): Callee | undefined {
    const home = templateRef ? homeOf(templateRef) : from;
    const template =
      inline ??
      (home.startsWith('local/')
        ? this.#own.get(name)
        : this.#imported[`${home}/${templateRef?.template ?? name}`]);
    return template && { template, home };
  }

  namesIn(home: string): string[] {
    if (home.startsWith('local/')) return [...this.#own.keys()];
    return Object.keys(this.#imported).flatMap((key) =>
      key.startsWith(`${home}/`) ? key.slice(home.length + 1) : [],
    );
  }
}

export function membersOf({ steps = [], dag }: Template): Step[] {
  return [...steps.flat(), ...(dag?.tasks ?? [])];
}

/** `onExit` is the older spelling of `hooks.exit`. */
export function hooksOf({ onExit, hooks }: Step | WorkflowSpec): Readonly<Record<string, Hook>> {
  return onExit ? { ...hooks, exit: { template: onExit } } : (hooks ?? {});
}

/** All that a template calls, those in its inline templates included. */
export function referencesIn(template: Template): Reference[] {
  return membersOf(template).flatMap((member) => [
    ...(member.inline ? referencesIn(member.inline) : [member]),
    ...Object.values(hooksOf(member)),
  ]);
}

/** Its own, its inline ones and those that it takes from others. */
export function templatesOf({ spec, imported = {} }: Pick<Workflow, 'spec' | 'imported'>): Template[] {
  const withInline = (template: Template): Template[] => [
    template,
    ...membersOf(template).flatMap(({ inline }) => (inline ? withInline(inline) : [])),
  ];
  return [...(spec.templates ?? []), ...Object.values(imported)].flatMap(withInline);
}

/** All of a workflow's own; but of a WorkflowTemplate's, which may serve many purposes, only those that it can reach. */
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

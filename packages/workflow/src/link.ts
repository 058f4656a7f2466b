import { BelayError, didYouMean, formatPath, listAt, textAt, type JsonObject } from '@belay/core';
import { withoutNullFields } from './spec/fields.ts';
import { describeHome, homeOf, referencesIn, type Reference } from './spec/library.ts';
import { withTemplateDefaults } from './spec/merge.ts';
import { templateSchema, type Template, type TemplateRef } from './spec/schema.ts';
import { shapeOf } from './shape.ts';

export type TemplateSource = Pick<TemplateRef, 'name' | 'clusterScope'>;

/** Finds a WorkflowTemplate or a ClusterWorkflowTemplate. It may reject with the reason why it cannot look. */
export type Finder = (source: TemplateSource) => Promise<JsonObject | undefined>;

export interface Links {
  /** By their keys in `status.storedTemplates`. */
  readonly imported: Record<string, Template>;
  /** Why a template that is named is not there, by the same keys. */
  readonly faults: ReadonlyMap<string, Fault>;
}

export interface Fault {
  readonly message: string;
  /** The whole resource was not found, which a linter cannot hold against anyone. */
  readonly isAbsent: boolean;
}

export interface LinkOptions {
  readonly find: Finder;
  readonly templateDefaults: JsonObject | undefined;
  /** Those that were frozen earlier, and are not read again. */
  readonly known: Readonly<Record<string, Template>> | undefined;
  readonly strict: boolean;
}

const mostTemplates = 5000;

/** Every template that these references lead to, through other resources. One whose name holds a tag has to wait. */
export async function link(references: readonly Reference[], options: LinkOptions): Promise<Links> {
  const imported = { ...options.known };
  const faults = new Map<string, Fault>();
  const resources = new Map<string, Promise<JsonObject | Fault>>();
  const queue = references.flatMap(({ templateRef }) => templateRef ?? []);
  const seen = new Set<string>();
  for (const reference of queue) {
    const home = homeOf(reference);
    const key = `${home}/${reference.template}`;
    if (reference.name.includes('{{') || seen.has(key) || seen.add(key).size > mostTemplates) continue;
    if (imported[key] === undefined) {
      if (reference.template.includes('{{')) continue;
      const resource = resources.get(home) ?? fetchSource(reference, options.find);
      resources.set(home, resource);
      const found = await resource;
      const template = isFault(found) ? found : templateIn(found, reference, options);
      if (isFault(template)) faults.set(key, template);
      else imported[key] = template;
    }
    for (const { template, templateRef } of imported[key] ? referencesIn(imported[key]) : [])
      queue.push(templateRef ?? { ...reference, template: template ?? '' });
  }
  return { imported, faults };
}

export function isFault(found: object): found is Fault {
  return 'isAbsent' in found;
}

export async function fetchSource(source: TemplateSource, find: Finder): Promise<JsonObject | Fault> {
  const name = describeHome(homeOf(source));
  try {
    return (await find(source)) ?? { message: `the ${name} was not found`, isAbsent: true };
  } catch (error) {
    if (!(error instanceof BelayError) || !['ApiRefused', 'InvalidName'].includes(error.code)) throw error;
    return { message: `cannot read the ${name}: ${error.reason}`, isAbsent: false };
  }
}

function templateIn(
  resource: JsonObject,
  reference: TemplateRef,
  { templateDefaults, strict }: LinkOptions,
): Template | Fault {
  const where = describeHome(homeOf(reference));
  const all = listAt(resource, 'spec', 'templates');
  const written = all.find((template) => textAt(template, 'name') === reference.template);
  if (written === undefined) {
    const hint = didYouMean(
      reference.template,
      all.flatMap((template) => textAt(template, 'name') ?? []),
    );
    return {
      message: `the ${where} has no template '${reference.template}'${hint ? `. ${hint}` : ''}`,
      isAbsent: false,
    };
  }
  const { value, problems } = shapeOf(
    templateSchema,
    withTemplateDefaults(withoutNullFields(written), templateDefaults),
    strict,
  );
  const fault = problems.find(({ severity }) => severity === 'error');
  if (value !== undefined && fault === undefined) return value;
  return {
    message: `in the ${where}, template '${reference.template}': ${formatPath(fault?.path ?? [])}: ${fault?.message}`,
    isAbsent: false,
  };
}

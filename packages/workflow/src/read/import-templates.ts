import {
  BelayError,
  describeProblem,
  didYouMean,
  isError,
  listAt,
  textAt,
  type JsonObject,
} from '@belay/core';
import { clusterAnnotation } from '../spec/cluster.ts';
import { withoutNullFields } from '../spec/fields.ts';
import { withTemplateDefaults } from '../spec/merge.ts';
import { templateSchema, type Template, type TemplateRef } from '../spec/schema.ts';
import { shapeOf } from '../spec/shape.ts';
import {
  describeTemplateScope,
  referencesIn,
  templateScopeOf,
  type Reference,
} from '../spec/template-library.ts';

export type TemplateSource = Pick<TemplateRef, 'name' | 'clusterScope'>;

/** Finds a WorkflowTemplate or a ClusterWorkflowTemplate. It may reject with the reason why it cannot look. */
export type TemplateFinder = (source: TemplateSource) => Promise<JsonObject | undefined>;

export interface ImportedTemplates {
  /** By their keys in `status.storedTemplates`. */
  readonly imported: Record<string, Template>;
  /** Why a template that is named is not there, by the same keys. */
  readonly lookupFailures: ReadonlyMap<string, LookupFailure>;
}

export interface LookupFailure {
  readonly message: string;
  /** The whole resource was not found. A linter only warns of that. */
  readonly isNotFound: boolean;
}

export interface ImportOptions {
  readonly find: TemplateFinder;
  readonly templateDefaults: JsonObject | undefined;
  /** The templates that an earlier run stored. They are not read again. */
  readonly stored?: Readonly<Record<string, Template>> | undefined;
  readonly strict?: boolean;
}

const maxTemplates = 5000;

/** Finds every template of other resources that these references lead to. One whose name holds a tag is left for run time. */
export async function importTemplates(
  references: readonly Reference[],
  options: ImportOptions,
): Promise<ImportedTemplates> {
  const imported = { ...options.stored };
  const lookupFailures = new Map<string, LookupFailure>();
  const resources = new Map<string, Promise<JsonObject | LookupFailure>>();
  const queue = references.flatMap(({ templateRef }) => templateRef ?? []);
  const seen = new Set<string>();
  for (const reference of queue) {
    const templateScope = templateScopeOf(reference);
    const key = `${templateScope}/${reference.template}`;
    if (reference.name.includes('{{') || seen.has(key) || seen.add(key).size > maxTemplates) continue;
    if (imported[key] === undefined) {
      if (reference.template.includes('{{')) continue;
      const resource = resources.get(templateScope) ?? fetchSource(reference, options.find);
      resources.set(templateScope, resource);
      const found = await resource;
      const template = isLookupFailure(found) ? found : templateIn(found, reference, options);
      if (isLookupFailure(template)) lookupFailures.set(key, template);
      else imported[key] = template;
    }
    for (const { template, templateRef } of imported[key] ? referencesIn(imported[key]) : [])
      queue.push(templateRef ?? { ...reference, template: template ?? '' });
  }
  return { imported, lookupFailures };
}

export function isLookupFailure(found: object): found is LookupFailure {
  return 'isNotFound' in found;
}

export async function fetchSource(
  source: TemplateSource,
  find: TemplateFinder,
): Promise<JsonObject | LookupFailure> {
  const name = describeTemplateScope(templateScopeOf(source));
  try {
    const found = await find(source);
    if (found === undefined) return { message: `the ${name} was not found`, isNotFound: true };
    if (textAt(found, 'metadata', 'annotations', clusterAnnotation) === undefined) return found;
    const message = `the ${name} has ${clusterAnnotation}, which has no effect there. Put it in the annotations of a template`;
    return { message, isNotFound: false };
  } catch (error) {
    if (!(error instanceof BelayError) || !['ApiRefused', 'InvalidName'].includes(error.code)) throw error;
    return { message: `cannot read the ${name}: ${error.reason}`, isNotFound: false };
  }
}

function templateIn(
  resource: JsonObject,
  reference: TemplateRef,
  { templateDefaults, strict = false }: ImportOptions,
): Template | LookupFailure {
  const where = describeTemplateScope(templateScopeOf(reference));
  const all = listAt(resource, 'spec', 'templates');
  const written = all.find((template) => textAt(template, 'name') === reference.template);
  const failure = (message: string): LookupFailure => ({ message, isNotFound: false });
  if (written === undefined) {
    const names = all.flatMap((template) => textAt(template, 'name') ?? []);
    const hint = didYouMean(reference.template, names);
    return failure(`the ${where} has no template '${reference.template}'${hint ? `. ${hint}` : ''}`);
  }
  const merged = withTemplateDefaults(withoutNullFields(written), templateDefaults);
  const { value, problems } = shapeOf(templateSchema, merged, strict);
  const error = problems.find(isError);
  if (value !== undefined && error === undefined) return value;
  return failure(`in the ${where}, template '${reference.template}': ${error && describeProblem(error)}`);
}

import { BelayError } from '@belay/core';
import type { StepValidators } from '../check/context.ts';
import { checkImported } from '../check/workflow.ts';
import type { Template, TemplateRef, Workflow } from '../spec/schema.ts';
import { importTemplates, type TemplateFinder } from './import-templates.ts';

/** Imports and checks the template of a reference that held a tag, with all the templates that it calls. */
export async function importLateTemplate(
  workflow: Workflow,
  templateRef: TemplateRef,
  { find, validators }: { readonly find: TemplateFinder; readonly validators: StepValidators },
): Promise<Record<string, Template>> {
  const { templateDefaults } = workflow.spec;
  const { imported, lookupFailures } = await importTemplates([{ templateRef }], {
    find,
    templateDefaults,
    strict: false,
    known: undefined,
  });
  const problems = await checkImported({ ...workflow, imported }, lookupFailures, {
    validators,
    aboutToRun: true,
  });
  const [fault] = [...lookupFailures.values(), ...problems.filter(({ severity }) => severity === 'error')];
  if (fault === undefined) return imported;
  throw new BelayError('InvalidWorkflow', fault.message);
}

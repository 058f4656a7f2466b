import { BelayError, isError } from '@belay/core';
import type { CheckOptions } from '../check/context.ts';
import { checkImported } from '../check/workflow.ts';
import type { Template, TemplateRef, Workflow } from '../spec/schema.ts';
import { importTemplates, type ImportOptions } from './import-templates.ts';

/** Imports and checks the template of a reference that held a tag, with all the templates that it calls. */
export async function importLateTemplate(
  workflow: Workflow,
  templateRef: TemplateRef,
  options: Pick<ImportOptions, 'find'> & Pick<CheckOptions, 'validators'>,
): Promise<Record<string, Template>> {
  const { templateDefaults } = workflow.spec;
  const { imported, lookupFailures } = await importTemplates([{ templateRef }], {
    find: options.find,
    templateDefaults,
  });
  const check = { validators: options.validators, lookupFailures, aboutToRun: true };
  const problems = await checkImported({ ...workflow, imported }, check);
  const [failure] = [...lookupFailures.values(), ...problems.filter(isError)];
  if (failure === undefined) return imported;
  throw new BelayError('InvalidWorkflow', failure.message);
}

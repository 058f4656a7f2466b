import { BelayError } from '@belay/core';
import { checkImported } from './check/workflow.ts';
import type { StepValidators } from './check/template.ts';
import { link, type Finder } from './link.ts';
import type { Template, TemplateRef, Workflow } from './spec/schema.ts';

/** For a reference that was known only once its tags were filled: its template and all that this calls, checked. */
export async function importTemplate(
  workflow: Workflow,
  templateRef: TemplateRef,
  { find, validators }: { readonly find: Finder; readonly validators: StepValidators },
): Promise<Record<string, Template>> {
  const { templateDefaults } = workflow.spec;
  const { imported, faults } = await link([{ templateRef }], {
    find,
    templateDefaults,
    strict: false,
    known: undefined,
  });
  const problems = await checkImported({ ...workflow, imported }, faults, { validators, aboutToRun: true });
  const [fault] = [...faults.values(), ...problems.filter(({ severity }) => severity === 'error')];
  if (fault === undefined) return imported;
  throw new BelayError('InvalidWorkflow', fault.message);
}

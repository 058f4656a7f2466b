import { checkResourceStep } from '@belay/resource-step';
import type { StepValidators } from '@belay/workflow';

/** The offline check of each kind of step that this package can carry out. */
export const validators: StepValidators = {
  resource: checkResourceStep,
  helm: async ({ helm }, isPending) =>
    (await import('./helm/settings.ts')).readSettings(helm, isPending).problems,
};

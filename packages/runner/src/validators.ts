import { checkResourceStep } from '@belay/resource-step';
import type { StepValidators } from '@belay/workflow';

/** The offline check of each kind of step that this package can carry out. */
export const validators: StepValidators = {
  resource: checkResourceStep,
  helm: async ({ helm }, isPending) =>
    (await import('./helm/settings.ts')).readSettings(helm, isPending).problems,
};

/** Where a step can be given an executor pod, it may also name another cluster. */
export const podValidators: StepValidators = {
  ...validators,
  resource: (step, isPending) => checkResourceStep(step, isPending, { inPod: true }),
};

import { checkResourceStep } from '@belay/resource-step';
import type { StepValidators } from '@belay/workflow';

/** The checks of steps that need no cluster. Pass them to `readWorkflow`. */
export const validators: StepValidators = {
  resource: checkResourceStep,
  helm: async ({ settings }, hasTags) =>
    (await import('./helm/settings.ts')).readSettings(settings, hasTags).problems,
};

/** For the controller. A step that can be given an executor pod may also name another cluster. */
export const podValidators: StepValidators = {
  ...validators,
  resource: (step, hasTags) => checkResourceStep(step, hasTags, { inPod: true }),
};

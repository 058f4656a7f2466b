export { duplicateReleases, idOf, preparePlan } from '@belay/plan-components';
export type { PlanComponent, PrepareOptions, ReadyComponent } from '@belay/plan-components';
export { blockedOutcomes, verdictOf, type ComponentOutcome } from './outcome.ts';
export { readPlan, selectComponents, type Plan } from './plan.ts';
export { previewPlan, type ComponentPreview } from './preview.ts';
export { remarksOn } from './remarks.ts';
export { planWorkflow, runPlan, type PlanRunOptions } from './run.ts';

export { duplicateReleases, idOf, loadComponents, preparePlan, todosOf } from '@belay/plan-components';
export type { PlanComponent, PrepareOptions, ReadyComponent } from '@belay/plan-components';
export type { Environment } from './environments.ts';
export { blockedOutcomes, verdictOf, type ComponentOutcome } from './outcome.ts';
export { readPlan, type Plan } from './plan.ts';
export { diffPlan, previewPlan, type ComponentDiff, type ComponentPreview } from './preview.ts';
export { remarksOn } from './remarks.ts';
export { planWorkflow, runPlan, type PlanRunOptions } from './run.ts';
export { inEnvironment, selectComponents } from './select.ts';

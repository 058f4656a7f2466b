export { refusalOf, verdictOf, type Outcome } from './outcome.ts';
export { readPlan, selectComponents, type Plan, type PlanComponent } from './plan.ts';
export { preparePlan, type PrepareOptions, type ReadyComponent } from './prepare.ts';
export { previewPlan, type Forecast } from './preview.ts';
export { remarksOn } from './remarks.ts';
export { planWorkflow, runPlan, type RunOptions } from './run.ts';

export { refusalOf, verdictOf, type Outcome } from './outcome.ts';
export { readPlan, selectComponents, type Plan, type PlanComponent } from './plan.ts';
export { duplicateReleases, idOf } from './plan-references.ts';
export { preparePlan, type PrepareOptions, type ReadyComponent } from './prepare.ts';
export { previewPlan, type Forecast } from './preview.ts';
export { remarksOn } from './remarks.ts';
export { planWorkflow, runPlan, type RunOptions } from './run.ts';
export { readAddress, readWorkloadName, type Address, type WorkloadName } from './pki-notation.ts';
export type { AuthorityEntry, CertificateEntry } from './pki-schema.ts';

export type { PlanComponent } from './component.ts';
export { fewAtATime } from './few-at-a-time.ts';
export { blockerOf, preparePlan, type PrepareOptions, type ReadyComponent } from './prepare.ts';
export { duplicateReleases, findComponent, idOf } from './references.ts';

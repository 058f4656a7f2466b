export type { PlanComponent } from './component.ts';
export {
  blockerOf,
  helmConcurrency,
  preparePlan,
  type PrepareOptions,
  type ReadyComponent,
} from './prepare.ts';
export { duplicateReleases, findComponent, idOf } from './references.ts';

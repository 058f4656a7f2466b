export { lastLinesOf, runCommand } from './command.ts';
export type { PlanComponent, ValuesLayer } from './component.ts';
export { helmConcurrency, loadComponents, todosOf, type LoadedComponent } from './load.ts';
export {
  blockerOf,
  inspectComponents,
  preparePlan,
  type PrepareOptions,
  type ReadyComponent,
} from './prepare.ts';
export { duplicateReleases, findComponent, idOf } from './references.ts';
export { SharedSources } from './shared-sources.ts';

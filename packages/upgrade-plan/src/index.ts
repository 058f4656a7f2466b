export {
  duplicateReleases,
  idOf,
  loadComponents,
  preparePlan,
  SharedSources,
  todosOf,
} from '@belay/plan-components';
export type { LoadedComponent, PlanComponent, PrepareOptions, ReadyComponent } from '@belay/plan-components';
export type { Environment } from './environments.ts';
export type { FleetCluster, Wave } from './fleet/fleet.ts';
export { mergeProblems, prepareFleet, previewFleet, type PreparedFleet } from './fleet/prepare.ts';
export type { FleetMember, FleetOptions } from './fleet/member.ts';
export { aboutCluster, blockedFleet, verdictOfFleet, type ClusterOutcome } from './fleet/outcome.ts';
export { pickClusters } from './fleet/pick.ts';
export { expectAnswer, unlessAway } from './fleet/reachability.ts';
export { runFleet } from './fleet/run.ts';
export { blockedOutcomes, verdictOf, verdictOfPreviews, type ComponentOutcome } from './outcome.ts';
export { readPlan, type Plan } from './plan.ts';
export { diffPlan, previewPlan, type ComponentDiff, type ComponentPreview } from './preview.ts';
export { remarksOn } from './remarks.ts';
export { planWorkflow, runPlan, type PlanRunOptions } from './run.ts';
export { inCluster, inEnvironment, selectComponents } from './select.ts';

export type { PlanDraft } from './draft.ts';
export { draftFromFlux, type FluxRequest } from './flux/draft.ts';
export { draftFromHelmfile } from './helmfile/draft.ts';
export type { HelmfileRequest } from './helmfile/run.ts';
export { initPlan, type InitializedComponent, type InitOptions } from './init.ts';
export { draftFromReleases } from './releases/draft.ts';
export { expectWritable, privateFolderOf } from './write.ts';

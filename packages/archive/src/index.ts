export { Archive, type ListedWorkflow, type PageRequest, type Position } from './archive.ts';
export type { Filter, TextMatch } from './filter.ts';
export { secretsIn } from './secrets.ts';
export { awaitsArchive, awaitsArchiveSelector, isArchivable } from './selection.ts';
export { persistenceSchema, type Persistence } from './settings.ts';

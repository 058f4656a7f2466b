export { inProcess, type InProcessOptions } from './in-process.ts';
export { WorkflowRun, type Performer, type RunOptions, type Store } from './run.ts';
export { validators } from './validators.ts';

// What the routes do, for the command line, which acts as its own user. Nothing here may load Fastify.
export { Caller } from './auth/caller.ts';
export { HttpError } from './http/errors.ts';
export type { RequestContext } from './http/request-context.ts';
export { newestFirst, sortKeyOf } from './objects/sort-key.ts';
export { collectionOf, finishedAtOf, resolveWorkflowName, withInstanceSelector } from './objects/store.ts';
export { resumeWorkflow, retryWorkflow, stopWorkflow } from './routes/actions.ts';
export { sendLogs } from './routes/logs.ts';
export { create as createWorkflow, getSource } from './routes/submission.ts';

// An entry point of its own, so that a workflow that makes no request never loads an HTTP client.
export { download, downloadText } from './artifact.ts';
export { secretReader } from './secrets.ts';
export { runHttpStep } from './step.ts';

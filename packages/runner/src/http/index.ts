// An entry point of its own, so that a workflow that makes no request never loads an HTTP client.
export { download, downloadText } from './artifact.ts';
export { secretsIn, type SecretReader } from './secrets.ts';
export { runHttpStep } from './step.ts';

// An entry point of its own, so that reading a plan does not load the X.509 library.
export { checkPki, withComponentIds } from './check.ts';
export { pkiSchema, type Pki } from './schema.ts';

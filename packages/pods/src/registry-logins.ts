// The entry `@belay/pods/registry-logins`, which reads Docker configuration without loading any code for pods.
export { loginOf } from './registry/logins.ts';
export { canonicalRegistry } from './registry/reference.ts';

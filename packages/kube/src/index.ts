export type { Access, Credential, Endpoint, Entry } from './auth/access.ts';
export { ApiError, hasStatus } from './http/api-error.ts';
export { KubeClient, type ClientOptions, type PatchType, type WriteOptions } from './client.ts';
export type { ApiRequest, CallOptions } from './http/connection.ts';
export { loadAccess, type KubeconfigOptions } from './auth/kubeconfig.ts';
export type { Overrides } from './auth/overrides.ts';
export { Lease } from './lease/lease.ts';
export { createdBy, generatedName } from './idempotency.ts';
export { Outages } from './http/outages.ts';
export { RateLimit } from './http/rate-limit.ts';
export { missingAccount, ServiceAccounts } from './service-accounts.ts';
export {
  compareVersions,
  versionOf,
  uidOf,
  describeTarget,
  type Collection,
  type Selectors,
  type Target,
} from './objects.ts';

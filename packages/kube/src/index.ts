export type { Access, Credential, Endpoint, Entry } from './access.ts';
export { agentFor } from './agent.ts';
export { ApiError, hasStatus } from './api-error.ts';
export { KubeClient, type ClientOptions, type PatchType, type WriteOptions } from './client.ts';
export type { ApiRequest, CallOptions } from './connection.ts';
export { loadAccess, type KubeconfigOptions } from './kubeconfig.ts';
export type { Overrides } from './overrides.ts';
export { Lease } from './lease.ts';
export { createdBy, generatedName } from './mark.ts';
export { Outages } from './outages.ts';
export { proxyFor } from './proxy.ts';
export { RateLimit } from './rate-limit.ts';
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

export { Discovery, type DiscoveryFetch, type LookupOptions } from './discovery.ts';
export { pathOf, type Address } from './path.ts';
export type { ApiResource } from './resource.ts';

import type { RequestContext } from './request-context.ts';

/** False under `belay dashboard`, which has no rights of its own, and knows none of the controller's settings. */
export function isController({ ownClient }: RequestContext): boolean {
  return ownClient !== undefined;
}

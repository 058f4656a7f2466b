import { KeyedSemaphore, type Signals } from '@belay/core';

const requestsAtOnce = 32;

/** The namespace that a request's path names. It is empty for a request to the cluster as a whole. */
export function namespaceIn(path: string): string {
  return /\/namespaces\/([^/?]+)\//.exec(path)?.[1] ?? '';
}

/** Limits the requests in flight for each resource of each namespace, so that one hanging webhook holds up nothing else. */
export class RequestPermits {
  readonly #permits = new KeyedSemaphore(requestsAtOnce);

  /** Resolves to a function that releases the permit. Further calls of that do nothing. */
  acquire(path: string, signals: Signals): Promise<() => void> {
    return this.#permits.acquire(/\/namespaces\/[^/?]+\/[^/?]+/.exec(path)?.[0] ?? '', signals);
  }
}

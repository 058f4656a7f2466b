import { BelayError } from '@belay/core';
import type { Fill } from './fill.ts';
import type { Synchronization } from './schema.ts';

export interface Lock {
  /** As Argo writes it: `NAMESPACE/Mutex/NAME` or `NAMESPACE/ConfigMap/NAME/KEY`. */
  readonly id: string;
  /** Where a semaphore's size is. */
  readonly limit?: { readonly namespace: string; readonly name: string; readonly key: string } | undefined;
}

/** Argo 3 takes one mutex and one semaphore, and Argo 4 takes lists of them. */
export function locksOf(
  synchronization: Synchronization | undefined,
  defaultNamespace: string,
  fill: Fill,
): Lock[] {
  const { mutex, mutexes = [], semaphore, semaphores = [] } = synchronization ?? {};
  const locks = [
    ...[...(mutex ? [mutex] : []), ...mutexes].map(({ name, namespace }): Lock => {
      if (fill(name) === '') throw new BelayError('InvalidWorkflow', "a mutex's name is empty");
      return { id: `${fill(namespace || defaultNamespace)}/Mutex/${fill(name)}` };
    }),
    ...[...(semaphore ? [semaphore] : []), ...semaphores].map(({ configMapKeyRef, namespace }): Lock => {
      const limit = {
        namespace: fill(namespace || defaultNamespace),
        name: fill(configMapKeyRef?.name ?? ''),
        key: fill(configMapKeyRef?.key ?? ''),
      };
      return { id: `${limit.namespace}/ConfigMap/${limit.name}/${limit.key}`, limit };
    }),
  ];
  return [...new Map(locks.map((lock) => [lock.id, lock])).values()];
}

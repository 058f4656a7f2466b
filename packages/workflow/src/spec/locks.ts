import { BelayError } from '@belay/core';
import type { Fill } from './fill.ts';
import type { Synchronization } from './schema.ts';

export interface Lock {
  /** As Argo writes it: `NAMESPACE/Mutex/NAME` or `NAMESPACE/ConfigMap/NAME/KEY`. */
  readonly id: string;
  /** Where a semaphore's size is. */
  readonly limit?: { readonly namespace: string; readonly name: string; readonly key: string } | undefined;
}

/** Argo 3 has one of each, and Argo 4 lists. */
export function locksOf(synchronization: Synchronization | undefined, home: string, fill: Fill): Lock[] {
  const { mutex, mutexes = [], semaphore, semaphores = [] } = synchronization ?? {};
  const locks = [
    ...[...(mutex ? [mutex] : []), ...mutexes].map(({ name, namespace }): Lock => {
      if (fill(name) === '') throw new BelayError('InvalidWorkflow', "a mutex's name is empty");
      return { id: `${fill(namespace || home)}/Mutex/${fill(name)}` };
    }),
    ...[...(semaphore ? [semaphore] : []), ...semaphores].map(({ configMapKeyRef, namespace }): Lock => {
      const limit = {
        namespace: fill(namespace || home),
        name: fill(configMapKeyRef?.name ?? ''),
        key: fill(configMapKeyRef?.key ?? ''),
      };
      return { id: `${limit.namespace}/ConfigMap/${limit.name}/${limit.key}`, limit };
    }),
  ];
  return [...new Map(locks.map((lock) => [lock.id, lock])).values()];
}

import { abortable, BelayError } from '@belay/core';
import { hasStatus } from '@belay/kube';
import { importLateTemplate, type Answer, type StepValidators, type TemplateFinder } from '@belay/workflow';
import type { Admission, RequestHandlers } from '../loop/runtime.ts';
import { readCache, writeCache } from './caches.ts';
import { readParameter, type ConfigMapSource } from './config-maps.ts';
import type { LockTable } from './lock-table.ts';
import { createOwned, deleteOwned, type Owner } from './owned-resources.ts';
import { SharedReads } from './shared-reads.ts';

export interface RequestOptions extends ConfigMapSource, Owner {
  readonly admission?: Admission | undefined;
  readonly locks: LockTable;
  readonly find: TemplateFinder;
  readonly validators: StepValidators;
  readonly onWarning: (node: string, warning: string) => void;
}

/** The handler for each kind of request. They act with the client's own rights, and never with a step's. */
export function requestHandlers(options: RequestOptions): RequestHandlers {
  const { client, workflow, locks, onWarning } = options;
  const { namespace, name = '' } = workflow.metadata;
  let parameters: SharedReads<string | undefined> | undefined;
  return {
    configMapKey: {
      handle: (request, { signal }) =>
        (parameters ??= new SharedReads()).read(`${request.name}/${request.key}`, signal, async (shared) => {
          await options.admission?.turn();
          return readParameter(options, { ...request, namespace }, { signal: shared, retryForever: true });
        }),
    },
    readCache: {
      async handle(request, { signal }) {
        await options.admission?.turn();
        return readCache(client, { ...request, namespace }, { signal, retryForever: true });
      },
    },
    writeCache: {
      // The step has done its work, and a later one can do it again.
      handle: (request, { signal }) =>
        writeCache(client, { ...request, namespace }, { signal }).catch((error: unknown) => {
          signal.throwIfAborted();
          onWarning(name, `cannot memoize '${request.key}': ${BelayError.from(error).message}`);
        }),
    },
    template: {
      handle: ({ templateRef }) => importLateTemplate(workflow, templateRef, options),
    },
    lock: {
      handle: (request, { signal, onWaiting }) =>
        abortable(signal, (onGranted, onFailed) =>
          locks.request(request, { onWaiting, onGranted, onFailed }),
        ),
      release: ({ holder }) => locks.release(holder),
      retainOnly(open) {
        const holders = open.flatMap((request) => (request.kind === 'lock' ? request.holder : []));
        locks.retainOnly(`${namespace}/${name}`, new Set(holders));
      },
    },
    createOwned: {
      async handle({ manifests }, context) {
        for (const manifest of manifests)
          await createOwned(options, manifest, context).catch((error: unknown) => {
            if (manifest.kind !== 'PersistentVolumeClaim' || !hasStatus(error, 400, 403, 422)) throw error;
            // Argo's phrase.
            const { code, reason, object, remedy } = error;
            throw new BelayError(code, `pvc create error: ${reason}`, { object, remedy, cause: error });
          });
      },
    },
    deleteOwned: {
      async handle({ manifests }, { signal }) {
        let answer: Answer<'deleteOwned'> = 'Deleted';
        for (const manifest of manifests) {
          await deleteOwned(options, manifest, { signal }).catch((error: unknown) => {
            signal.throwIfAborted();
            answer = 'SomeAreLeft';
            onWarning(
              name,
              `cannot delete what the workflow made for itself: ${BelayError.from(error).message}`,
            );
          });
        }
        return answer;
      },
    },
  };
}

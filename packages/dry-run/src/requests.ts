// The engine's requests, answered without a write.
import { hasUnknown, hasUnknownText, metadataOf, textAt, unknownValue } from '@belay/core';
import type { DryRunClient } from '@belay/resource-step/dry-run';
import type { RequestHandlers } from '@belay/runner';

/** `real` reads through `client`, and so sees what earlier steps would write. `inTurn` keeps that client to one user. */
export function dryRunRequests(
  real: RequestHandlers,
  { client, namespace }: { readonly client: DryRunClient; readonly namespace: string },
  inTurn: <T>(work: () => Promise<T>) => Promise<T>,
): RequestHandlers {
  return {
    template: real.template,
    configMapKey: {
      handle: (request, context) =>
        inTurn(async () => {
          const { name, key } = request;
          const log = client.beginStep();
          const value = hasUnknownText(name + key)
            ? undefined
            : await real.configMapKey.handle(request, context);
          const mayAppear =
            value === undefined && (client.planned.mayHaveChanged || hasUnknownText(name + key));
          return log.isUncertain || mayAppear ? unknownValue(`${name}/${key}`) : value;
        }),
    },
    readCache: {
      handle: async (request, context) =>
        hasUnknown(request.cacheName + request.key)
          ? undefined
          : inTurn(() => real.readCache.handle(request, context)),
    },
    writeCache: { handle: async () => {} },
    lock: { handle: async () => {} },
    createOwned: {
      handle: ({ manifests }, { signal }) =>
        inTurn(async () => {
          for (const manifest of manifests) {
            const [apiVersion = '', kind = ''] = [textAt(manifest, 'apiVersion'), textAt(manifest, 'kind')];
            const target = {
              resource: await client.discovery.resolveKind(apiVersion, kind, { signal }),
              namespace,
              name: metadataOf(manifest).name ?? '',
            };
            await client.create(target, manifest, { signal, query: { dryRun: 'All' } });
          }
        }),
    },
    deleteOwned: { handle: async () => 'Deleted' },
  };
}

import type { ApiResource } from '@belay/api-paths';
import { BelayError, parseJson, unlessAborted, type Json } from '@belay/core';
import { hasStatus, type KubeClient } from '@belay/kube';
import { plainRules, rulesIn, type MergeRules } from './rules.ts';

/** OpenAPI documents by path. Undefined is one that the server does not have. */
const documents = new WeakMap<KubeClient, Map<string, Promise<Json | undefined>>>();

/** How the server merges patches of a kind, from its own OpenAPI. A client reads each document once. */
export async function fetchMergeRules(
  client: KubeClient,
  resource: ApiResource,
  signal: AbortSignal,
): Promise<MergeRules> {
  for (const path of documentPaths(resource)) {
    const rules = rulesIn(await unlessAborted(documentAt(client, path), signal), resource);
    if (rules !== undefined) return rules;
  }
  // A new custom kind is served before it is described. Its group always has a dot.
  if (resource.group.includes('.')) return plainRules;
  documents.delete(client);
  const reason = `the server's OpenAPI does not say how to merge a ${resource.kind}`;
  throw new BelayError('UnexpectedReply', reason, {
    remedy: 'Check any proxy in front of /openapi, or add the flag --server-side.',
  });
}

/** Version 3 comes a group at a time. Version 2 is the whole cluster, but all that old servers have. */
export function documentPaths({ group, apiVersion }: ApiResource): string[] {
  return [`/openapi/v3/${group === '' ? 'api' : 'apis'}/${apiVersion}`, '/openapi/v2'];
}

export function documentAt(client: KubeClient, path: string): Promise<Json | undefined> {
  const kept = documents.get(client) ?? new Map<string, Promise<Json | undefined>>();
  const document =
    kept.get(path) ??
    client.request({ path, object: path }).then(
      // Old servers do not label it as JSON.
      (body) => (typeof body === 'string' ? parseJson(body) : body),
      (error: unknown) => {
        // Servers from before version 3 do not let everyone ask for it either.
        if (hasStatus(error, 404) || (hasStatus(error, 403) && path !== '/openapi/v2')) return undefined;
        kept.delete(path);
        throw error;
      },
    );
  documents.set(client, kept.set(path, document));
  return document;
}

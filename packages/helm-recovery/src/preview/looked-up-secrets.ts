import type { JsonObject } from '@belay/core';
import { ignoreStatus } from '../cluster/ignore.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import type { RequestScope } from '../live/objects.ts';

/** The Secrets that a chart may have copied from: those of the release's namespace, and of any that it names. */
export async function lookedUpSecrets(upgrade: PreparedUpgrade, scope: RequestScope): Promise<JsonObject[]> {
  return secretsLookedUpBy([...(await upgrade.sources()).values()], scope);
}

/** The same for a chart's texts. `also` names namespaces to read anyway. */
export async function secretsLookedUpBy(
  templates: readonly string[],
  { client, namespace, calls }: RequestScope,
  also: readonly string[] = [],
): Promise<JsonObject[]> {
  const lookup = /\blookup\s+"v1"\s+"Secret"\s+(?:"([a-z\d-]+)")?/g;
  const lookups = templates.flatMap((text) => [...text.matchAll(lookup)]);
  const resource = await client.discovery.resolveKind('v1', 'Secret', calls);
  const lists = [...new Set([...also, ...lookups.map(([, named = namespace]) => named)])].map(
    async (named) => {
      const listing = client.list({ resource, namespace: named }, { ...calls, labelSelector: 'owner!=helm' });
      const list = await listing.catch(ignoreStatus(403));
      const warning = `you may not list the Secrets in ${named}, so the diff cannot hide what the chart copies from them`;
      if (list === undefined) calls.onWarning?.(warning);
      return list?.items ?? [];
    },
  );
  return (await Promise.all(lists)).flat().map((secret) => ({ ...secret, apiVersion: 'v1', kind: 'Secret' }));
}

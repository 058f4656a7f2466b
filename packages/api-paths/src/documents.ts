import { BelayError, checkShape, formatPath, type Json } from '@belay/core';
import * as z from 'zod/mini';
import { apiVersionOf, type ApiResource, type GroupVersion } from './resource.ts';

/** What one version of one group serves. */
export interface DiscoveredVersion extends GroupVersion {
  /** False while the server behind the group does not answer. */
  readonly available: boolean;
  readonly resources: readonly ApiResource[];
}

const aggregated = (version: string): string =>
  `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`;

/** Asks for aggregated discovery. A server that lacks it answers in the legacy form. */
export const rootAccept = [aggregated('v2'), aggregated('v2beta1'), 'application/json'].join(',');

const listOf = <T>(item: z.ZodMiniType<T>): z.ZodMiniType<T[]> =>
  z.pipe(
    z.nullish(z.array(item)),
    z.transform((items) => items ?? []),
  );
const names = listOf(z.string());

const aggregatedResource = z.object({
  resource: z.string(),
  responseKind: z.nullish(z.object({ kind: z.string() })),
  scope: z.string(),
  singularResource: z.optional(z.string()),
  verbs: names,
  shortNames: names,
  categories: names,
  subresources: listOf(z.object({ subresource: z.string() })),
});

const rootDocument = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('APIGroupDiscoveryList'),
    items: listOf(
      z.object({
        metadata: z.optional(z.object({ name: z.optional(z.string()) })),
        versions: listOf(
          z.object({
            version: z.string(),
            freshness: z.optional(z.string()),
            resources: listOf(aggregatedResource),
          }),
        ),
      }),
    ),
  }),
  z.object({ kind: z.literal('APIVersions'), versions: names }),
  z.object({
    kind: z.literal('APIGroupList'),
    groups: listOf(
      z.object({
        name: z.string(),
        versions: listOf(z.object({ version: z.string() })),
        preferredVersion: z.optional(z.object({ version: z.string() })),
      }),
    ),
  }),
]);

const resourceList = z.object({
  resources: listOf(
    z.object({
      name: z.string(),
      singularName: z.optional(z.string()),
      namespaced: z.boolean(),
      kind: z.string(),
      verbs: names,
      shortNames: names,
      categories: names,
    }),
  ),
});

/** The answer of `/api` or `/apis`, most preferred first. The legacy form names versions and no more. */
export function readRoot(path: string, body: Json): (DiscoveredVersion | GroupVersion)[] {
  const document = checked(path, rootDocument, body);
  switch (document.kind) {
    case 'APIVersions':
      return document.versions.map((version) => ({ group: '', version }));
    case 'APIGroupList':
      return document.groups.flatMap(({ name, versions, preferredVersion }) => {
        const ordered = [preferredVersion ?? [], versions].flat().map(({ version }) => version);
        return [...new Set(ordered)].map((version) => ({ group: name, version }));
      });
    case 'APIGroupDiscoveryList':
      return document.items.flatMap(({ metadata, versions }) =>
        versions.map(({ version, freshness, resources }): DiscoveredVersion => {
          const groupVersion = { group: metadata?.name ?? '', version };
          const available = freshness !== 'Stale';
          const served = available ? resources.flatMap((entry) => fromAggregated(groupVersion, entry)) : [];
          return { ...groupVersion, available, resources: served };
        }),
      );
  }
}

function fromAggregated(
  groupVersion: GroupVersion,
  entry: z.infer<typeof aggregatedResource>,
): ApiResource[] {
  // An entry without a kind only holds subresources.
  const kind = entry.responseKind?.kind;
  if (!kind) return [];
  return [
    {
      ...groupVersion,
      apiVersion: apiVersionOf(groupVersion),
      kind,
      plural: entry.resource,
      singular: entry.singularResource || kind.toLowerCase(),
      shortNames: entry.shortNames,
      categories: entry.categories,
      namespaced: entry.scope === 'Namespaced',
      verbs: entry.verbs,
      subresources: entry.subresources.map(({ subresource }) => subresource),
    },
  ];
}

/** The answer of one group version, where subresources are entries of their own, such as `pods/log`. */
export function readResourceList(path: string, { group, version }: GroupVersion, body: Json): ApiResource[] {
  const { resources } = checked(path, resourceList, body);
  const nested = resources.filter(({ name }) => name.includes('/')).map(({ name }) => name);
  return resources
    .filter(({ name }) => !name.includes('/'))
    .map(({ name, singularName, ...entry }) => ({
      ...entry,
      group,
      version,
      apiVersion: apiVersionOf({ group, version }),
      plural: name,
      singular: singularName || entry.kind.toLowerCase(),
      subresources: nested
        .filter((sub) => sub.startsWith(`${name}/`))
        .map((sub) => sub.slice(name.length + 1)),
    }));
}

function checked<T>(path: string, schema: z.ZodMiniType<T>, body: Json): T {
  const { value, problems } = checkShape(schema, body);
  if (value !== undefined) return value;
  const [first] = problems.map((problem) => `${formatPath(problem.path)} ${problem.message}`.trim());
  throw new BelayError('UnexpectedReply', `not a discovery document: ${first}`, {
    object: path,
    remedy: 'Check that the server address is that of a Kubernetes API server.',
  });
}

import { BelayError, didYouMean, nearestNames } from '@belay/core';
import type { DiscoveredVersion } from './documents.ts';
import { apiVersionOf, type ApiResource } from './resource.ts';

/**
 * The resource that kubectl means by `type`: a plural, singular, kind or short name in any case, alone or
 * followed by `.group` or `.version.group`. Where several fit, the server's order of preference decides.
 */
export function findType(discovered: readonly DiscoveredVersion[], type: string): ApiResource | undefined {
  const { name, qualifier } = splitType(type);
  const served = discovered.flatMap(({ resources }) => resources);
  const named = [
    ...served.filter(({ plural, singular, kind }) => [plural, singular, kind.toLowerCase()].includes(name)),
    ...served.filter(({ shortNames }) => shortNames.includes(name)),
  ];
  if (qualifier === '') return named[0];
  const exact = named.find((resource) => qualifies(qualifier, resource));
  // A group that is named in full but is down must not be taken for the start of another.
  if (exact !== undefined || discovered.some((entry) => qualifies(qualifier, entry))) return exact;
  return named.find(({ group }) => group.startsWith(`${qualifier}.`));
}

/** The resources of a category such as `all`, each in its preferred version. */
export function findCategory(discovered: readonly DiscoveredVersion[], category: string): ApiResource[] {
  const members = new Map<string, ApiResource>();
  for (const resource of discovered.flatMap(({ resources }) => resources)) {
    const key = `${resource.plural}.${resource.group}`;
    if (resource.categories.includes(category.toLowerCase()) && !members.has(key)) members.set(key, resource);
  }
  return [...members.values()];
}

export function unknownType(discovered: readonly DiscoveredVersion[], type: string): BelayError {
  const { name, qualifier } = splitType(type);
  const down = discovered.filter(({ available }) => !available);
  const needed = down.find((entry) => qualifies(qualifier, entry));
  if (needed !== undefined) return groupUnavailable(needed);

  const served = discovered.flatMap(({ resources }) => resources);
  const known = served.flatMap(({ plural, singular }) => [plural, singular]);
  const meant = nearestNames(name, known).flatMap((word) =>
    served.filter(({ plural, singular }) => word === plural || word === singular),
  );
  const names = [
    ...new Set(meant.map(({ plural, group }) => (group === '' ? plural : `${plural}.${group}`))),
  ];
  const advice = names.length > 0 ? `Did you mean ${names.slice(0, 3).join(' or ')}?` : installAdvice;
  const caveat =
    down.length > 0 ? ` These groups could not be asked: ${down.map(apiVersionOf).join(', ')}.` : '';
  return new BelayError('UnknownKind', `the server doesn't have a resource type "${type}"`, {
    remedy: advice + caveat,
  });
}

export function unknownKind(
  discovered: readonly DiscoveredVersion[],
  apiVersion: string,
  kind: string,
): BelayError {
  const served = discovered.flatMap(({ resources }) => resources);
  const elsewhere = served
    .filter((resource) => resource.kind === kind)
    .map((resource) => resource.apiVersion);
  const siblings = served.filter((resource) => resource.apiVersion === apiVersion);
  const kindsOf = (resources: readonly ApiResource[]): string[] => resources.map((each) => each.kind);
  const remedy =
    elsewhere.length > 0
      ? `The cluster serves ${kind} in ${elsewhere.join(', ')}.`
      : (didYouMean(kind, kindsOf(siblings)) ?? didYouMean(kind, kindsOf(served)) ?? installAdvice);
  return new BelayError('UnknownKind', `no matches for kind "${kind}" in version "${apiVersion}"`, {
    remedy,
  });
}

export function groupUnavailable(entry: DiscoveredVersion): BelayError {
  return new BelayError('GroupUnavailable', `the API group ${apiVersionOf(entry)} is unavailable`, {
    remedy: `See why with: kubectl describe apiservice ${entry.version}.${entry.group}`,
  });
}

const installAdvice = 'If it is a custom resource, install its CustomResourceDefinition first.';

function splitType(type: string): { name: string; qualifier: string } {
  const [name = '', ...rest] = type.toLowerCase().split('.');
  return { name, qualifier: rest.join('.') };
}

function qualifies(qualifier: string, { group, version }: DiscoveredVersion | ApiResource): boolean {
  return (qualifier !== '' && qualifier === group) || qualifier === `${version}.${group}`;
}

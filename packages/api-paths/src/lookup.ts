import { BelayError, didYouMean, nearestNames } from '@belay/core';
import type { Offer } from './documents.ts';
import { apiVersionOf, type ApiResource } from './resource.ts';

/**
 * The resource that kubectl means by `type`: a plural, singular, kind or short name in any case, alone or
 * followed by `.group` or `.version.group`. Where several fit, the server's order of preference decides.
 */
export function findType(offers: readonly Offer[], type: string): ApiResource | undefined {
  const { name, qualifier } = splitType(type);
  const served = offers.flatMap(({ resources }) => resources);
  const named = [
    ...served.filter(({ plural, singular, kind }) => [plural, singular, kind.toLowerCase()].includes(name)),
    ...served.filter(({ shortNames }) => shortNames.includes(name)),
  ];
  if (qualifier === '') return named[0];
  const exact = named.find((resource) => qualifies(qualifier, resource));
  // A group that is named in full but is down must not be taken for the start of another.
  if (exact !== undefined || offers.some((offer) => qualifies(qualifier, offer))) return exact;
  return named.find(({ group }) => group.startsWith(`${qualifier}.`));
}

/** The resources of a category such as `all`, each in its preferred version. */
export function findCategory(offers: readonly Offer[], category: string): ApiResource[] {
  const members = new Map<string, ApiResource>();
  for (const resource of offers.flatMap(({ resources }) => resources)) {
    const key = `${resource.plural}.${resource.group}`;
    if (resource.categories.includes(category.toLowerCase()) && !members.has(key)) members.set(key, resource);
  }
  return [...members.values()];
}

export function unknownType(offers: readonly Offer[], type: string): BelayError {
  const { name, qualifier } = splitType(type);
  const down = offers.filter(({ available }) => !available);
  const needed = down.find((offer) => qualifies(qualifier, offer));
  if (needed !== undefined) return groupUnavailable(needed);

  const served = offers.flatMap(({ resources }) => resources);
  const near = nearestNames(
    name,
    served.flatMap(({ plural, singular }) => [plural, singular]),
  );
  const meant = near.flatMap((word) =>
    served.filter(({ plural, singular }) => word === plural || word === singular),
  );
  const spelled = [
    ...new Set(meant.map(({ plural, group }) => (group === '' ? plural : `${plural}.${group}`))),
  ];
  const advice = spelled.length > 0 ? `Did you mean ${spelled.slice(0, 3).join(' or ')}?` : installAdvice;
  const caveat =
    down.length > 0 ? ` These groups could not be asked: ${down.map(apiVersionOf).join(', ')}.` : '';
  return new BelayError('UnknownKind', `the server doesn't have a resource type "${type}"`, {
    remedy: advice + caveat,
  });
}

export function unknownKind(offers: readonly Offer[], apiVersion: string, kind: string): BelayError {
  const served = offers.flatMap(({ resources }) => resources);
  const elsewhere = served
    .filter((resource) => resource.kind === kind)
    .map((resource) => resource.apiVersion);
  const siblings = served.filter((resource) => resource.apiVersion === apiVersion);
  const suggestion = (resources: readonly ApiResource[]): string | undefined =>
    didYouMean(
      kind,
      resources.map((resource) => resource.kind),
    );
  const remedy =
    elsewhere.length > 0
      ? `The cluster serves ${kind} in ${elsewhere.join(', ')}.`
      : (suggestion(siblings) ?? suggestion(served) ?? installAdvice);
  return new BelayError('UnknownKind', `no matches for kind "${kind}" in version "${apiVersion}"`, {
    remedy,
  });
}

export function groupUnavailable(offer: Offer): BelayError {
  return new BelayError('GroupUnavailable', `the API group ${apiVersionOf(offer)} is unavailable`, {
    remedy: `See why with: kubectl describe apiservice ${offer.version}.${offer.group}`,
  });
}

const installAdvice = 'If it is a custom resource, install its CustomResourceDefinition first.';

function splitType(type: string): { name: string; qualifier: string } {
  const [name = '', ...rest] = type.toLowerCase().split('.');
  return { name, qualifier: rest.join('.') };
}

function qualifies(qualifier: string, { group, version }: Offer | ApiResource): boolean {
  return (qualifier !== '' && qualifier === group) || qualifier === `${version}.${group}`;
}

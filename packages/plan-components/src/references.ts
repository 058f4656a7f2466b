// How a plan refers to its components: by NAME, or by NAMESPACE/NAME.
import { didYouMean, errorAt, type Problem } from '@belay/core';
import type { PlanComponent } from './component.ts';

type Named = Pick<PlanComponent, 'name' | 'namespace'>;
type Identified = Named & Pick<PlanComponent, 'id' | 'index'>;

export type ComponentLookup =
  | { readonly id: string }
  | { readonly id?: undefined; readonly reason: string; readonly remedy: string };

/** A component's name, with its namespace in front if another component has the same name. */
export function idOf(component: Named, all: readonly Named[]): string {
  const isShared = all.some((other) => other !== component && other.name === component.name);
  return isShared ? fullName(component) : component.name;
}

export function findComponent(reference: string, components: readonly Identified[]): ComponentLookup {
  const matches = components.filter((found) => found.name === reference || fullName(found) === reference);
  const [id, ...others] = new Set(matches.map((found) => found.id));
  if (id === undefined)
    return { reason: `no component '${reference}'`, remedy: suggest(reference, components) };
  if (others.length === 0) return { id };
  const choices = matches.flatMap((found) => (found.namespace ? fullName(found) : []));
  const withoutNamespace = matches.find(({ namespace }) => namespace === undefined);
  return {
    reason: `more than one component '${reference}'`,
    remedy: `Write ${choices.join(' or ')}${withoutNamespace ? `, or give components[${withoutNamespace.index}] a namespace and write that` : ''}.`,
  };
}

/** Finds components that are the same release. Without `defaultNamespace`, only as far as the file shows. */
export function duplicateReleases(components: readonly Identified[], defaultNamespace?: string): Problem[] {
  const releaseOf = ({ name, namespace = defaultNamespace }: Named): string => fullName({ name, namespace });
  return components.flatMap((component) => {
    const first = components.find(
      (other) => other.index < component.index && releaseOf(other) === releaseOf(component),
    );
    if (first === undefined) return [];
    const cause =
      first.namespace === component.namespace ? '' : `, since the default namespace is ${defaultNamespace}`;
    return errorAt(
      ['components', component.index, 'name'],
      `'${component.name}' is also the name of components[${first.index}], in the same namespace${cause}. Remove one, or give it another name or namespace.`,
    );
  });
}

function fullName({ name, namespace }: Named): string {
  return namespace === undefined ? name : `${namespace}/${name}`;
}

function suggest(reference: string, components: readonly Identified[]): string {
  const withoutNamespace = components.find(
    ({ name, namespace }) => !namespace && reference.endsWith(`/${name}`),
  );
  if (withoutNamespace) return `To write it so, give components[${withoutNamespace.index}] that namespace.`;
  const ids = [...new Set(components.map(({ id }) => id))];
  return didYouMean(reference, ids) ?? `The plan has: ${ids.join(', ') || 'none'}.`;
}

// The objects as the steps of a dry run would have left them so far.
import type { ApiResource } from '@belay/api-paths';
import {
  listAt,
  matchesSelector,
  objectAt,
  parseSelector,
  textAt,
  textsIn,
  valueAt,
  type JsonObject,
  type KubeObject,
} from '@belay/core';
import type { Collection, Selectors, Target } from '@belay/kube';

export interface PlannedObject {
  readonly target: Target;
  /** Undefined once it is deleted. */
  readonly object: KubeObject | undefined;
  /** The one that the cluster has, if this is still that object. */
  readonly real: KubeObject | undefined;
  /** Whether the server has said what it would be. If not, it lacks defaults. */
  readonly isChecked: boolean;
}

export function keyOf({ resource: { group, plural, namespaced }, namespace, name }: Target): string {
  return [group, plural, namespaced ? namespace : '', name].join(' ');
}

export class PlannedObjects {
  readonly #byKey = new Map<string, PlannedObject>();
  /** The kinds of the planned CRDs. It only grows. */
  readonly definedResources: ApiResource[] = [];

  set(planned: PlannedObject): void {
    const { target, object } = planned;
    this.#byKey.set(keyOf(target), planned);
    if (object?.kind === 'CustomResourceDefinition')
      this.definedResources.push(...resourcesDefinedBy(object));
    if (object || !['Namespace', 'CustomResourceDefinition'].includes(target.resource.kind)) return;
    // What it held does not come back if a later step makes it anew.
    for (const [key, each] of this.#byKey) if (this.deletedAbove(each.target)) this.#byKey.delete(key);
  }

  /** An object goes with its namespace, and with its CRD. */
  get(target: Target): PlannedObject | undefined {
    return this.deletedAbove(target)
      ? { target, object: undefined, real: undefined, isChecked: true }
      : this.#byKey.get(keyOf(target));
  }

  /** Its namespace or its CRD, if an earlier step would delete that. */
  deletedAbove(collection: Collection): Target | undefined {
    const above = [this.#namespaceOf(collection), this.#definitionOf(collection)];
    return above.find((planned) => planned && !planned.object)?.target;
  }

  /** What an earlier step would create, and the server needs before it can look at this object. */
  missingFor(collection: Collection): string | undefined {
    const isNew = (planned: PlannedObject | undefined): boolean =>
      planned?.object !== undefined && planned.real === undefined;
    if (isNew(this.#definitionOf(collection))) return `the kind ${collection.resource.kind}`;
    return isNew(this.#namespaceOf(collection)) ? `the namespace ${collection.namespace}` : undefined;
  }

  /** Whether an earlier step would create an object of this name. */
  hasNew(name: string): boolean {
    return [...this.#byKey.values()].some(
      ({ target, object, real }) => target.name === name && object && !real,
    );
  }

  /** The cluster's objects of a collection, with the planned ones in their place, in the server's order. */
  over(collection: Collection, real: readonly KubeObject[], selectors: Selectors): KubeObject[] {
    const { resource, namespace } = collection;
    const targetOf = ({ metadata }: KubeObject): Target => ({
      resource,
      namespace: metadata.namespace,
      name: metadata.name ?? '',
    });
    const planned = [...this.#byKey.values()].flatMap(({ target }) => {
      const isIn =
        keyOf(target) === keyOf({ resource, namespace: namespace ?? target.namespace, name: target.name });
      const object = isIn ? this.get(target)?.object : undefined;
      return object && matches(object, selectors) ? [object] : [];
    });
    const pathOf = ({ metadata }: KubeObject): string => `${metadata.namespace}/${metadata.name}`;
    const untouched = real.filter((object) => this.get(targetOf(object)) === undefined);
    return planned.length === 0
      ? untouched
      : [...untouched, ...planned].toSorted((a, b) => (pathOf(a) < pathOf(b) ? -1 : 1));
  }

  #definitionOf({ resource: { plural, group } }: Collection): PlannedObject | undefined {
    return this.#byKey.get(`apiextensions.k8s.io customresourcedefinitions  ${plural}.${group}`);
  }

  #namespaceOf({ resource, namespace }: Collection): PlannedObject | undefined {
    return resource.namespaced ? this.#byKey.get(` namespaces  ${namespace}`) : undefined;
  }
}

function matches(object: KubeObject, { labelSelector = '', fieldSelector = '' }: Selectors): boolean {
  const holds = (term: string): boolean => {
    const [, path = '', operator, value] = /^(.*?)(!=|==?)(.*)$/.exec(term.trim()) ?? [];
    return ((textAt(object, ...path.split('.')) ?? '') === value) === (operator !== '!=');
  };
  return (
    matchesSelector(parseSelector(labelSelector), object.metadata.labels ?? {}) &&
    fieldSelector.split(',').filter(Boolean).every(holds)
  );
}

function resourcesDefinedBy(object: JsonObject): ApiResource[] {
  const [group = '', names] = [textAt(object, 'spec', 'group'), objectAt(object, 'spec', 'names')];
  const kind = textAt(names, 'kind') ?? '';
  return listAt(object, 'spec', 'versions')
    .filter((entry) => valueAt(entry, 'served') === true)
    .map((entry) => {
      const version = textAt(entry, 'name') ?? '';
      return {
        group,
        version,
        apiVersion: `${group}/${version}`,
        kind,
        plural: textAt(names, 'plural') ?? '',
        singular: textAt(names, 'singular') ?? kind.toLowerCase(),
        shortNames: textsIn(listAt(names, 'shortNames')),
        categories: textsIn(listAt(names, 'categories')),
        namespaced: textAt(object, 'spec', 'scope') === 'Namespaced',
        verbs: ['create', 'delete', 'get', 'list', 'patch', 'update', 'watch'],
        subresources: Object.keys(objectAt(entry, 'subresources') ?? {}),
      };
    });
}

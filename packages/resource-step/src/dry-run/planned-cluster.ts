import type { Collection, Target } from '@belay/kube';
import { PlannedObjects, type PlannedObject } from './planned-objects.ts';

const clusterScope = '(cluster)';

/** An object as a manifest names it. The namespace is ignored for a cluster-scoped kind. */
export interface ObjectName {
  readonly group: string;
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
}

function nameOf({ resource: { group, kind, namespaced }, namespace = '', name }: Target): ObjectName {
  return { group, kind, namespace: namespaced ? namespace : clusterScope, name };
}

class ObjectNames {
  /** By kind, then by namespace. Each name is also under the empty namespace, which stands for any. */
  readonly #names = new Map<string, Set<string>>();

  add({ group, kind, namespace, name }: ObjectName): void {
    for (const key of [`${group} ${kind} ${namespace}`, `${group} ${kind} `])
      this.#names.set(key, (this.#names.get(key) ?? new Set()).add(name));
  }

  has({ group, kind, namespace, name }: ObjectName): boolean {
    return [namespace, clusterScope].some((scope) => this.#names.get(`${group} ${kind} ${scope}`)?.has(name));
  }

  in({ resource: { group, kind, namespaced }, namespace = '' }: Collection): ReadonlySet<string> {
    return this.#names.get(`${group} ${kind} ${namespaced ? namespace : ''}`) ?? new Set();
  }
}

/** What the steps so far would have done to one cluster. All the contexts that lead to it share this. */
export class PlannedCluster {
  readonly objects = new PlannedObjects();
  /** The objects that a real run may find otherwise than they are here. */
  readonly doubted = new ObjectNames();
  readonly written = new ObjectNames();
  /** As `NAMESPACE/NAME`: the Helm releases that earlier steps would change, or whose objects they would. */
  readonly releases = new Set<string>();
  /** Whether something has run whose effects on the cluster are not known, such as a pod. */
  mayHaveChanged = false;
  /** Whether the real run would have taken a while by now, so that any status may have moved on. */
  hasWaited = false;
  /** Whether a role or a binding would be written, so that the user may have more rights by now. */
  mayGrantRights = false;
  writes = 0;

  /** Whether an earlier step would write the object, or may. */
  touches(object: ObjectName): boolean {
    return this.doubted.has(object) || this.written.has(object);
  }

  write(planned: PlannedObject): void {
    this.objects.set(planned);
    this.written.add(nameOf(planned.target));
    if (planned.object && planned.target.resource.group === 'rbac.authorization.k8s.io')
      this.mayGrantRights = true;
  }

  doubt(target: Target): void {
    this.doubted.add(nameOf(target));
  }

  isDoubted(target: Target): boolean {
    return this.doubted.in(target).has(target.name);
  }
}

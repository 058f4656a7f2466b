import type { ApiResource } from '@belay/api-paths';
import { asKubeObject, BelayError, isJsonObject, type Json, type KubeObject } from '@belay/core';

/** The objects of one resource: in one namespace or, without one, in all. */
export interface Collection {
  readonly resource: ApiResource;
  /** Ignored for a cluster-scoped resource. */
  readonly namespace?: string | undefined;
}

/** One object, or one of its subresources. */
export interface Target extends Collection {
  readonly name: string;
  readonly subresource?: string | undefined;
}

export interface Selectors {
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
}

/** As messages name it: `ConfigMap default/settings`, `Namespace team-a`, `pods in default`. */
export function describeTarget(target: Collection | Target): string {
  const { resource } = target;
  const namespace = resource.namespaced ? target.namespace : undefined;
  if (!('name' in target))
    return namespace === undefined ? resource.plural : `${resource.plural} in ${namespace}`;
  return `${resource.kind} ${namespace === undefined ? '' : `${namespace}/`}${target.name}`;
}

/** Negative when `a` is the older. Undefined when they cannot be ordered, as an extension server's may not. */
export function compareVersions(a: string | undefined, b: string | undefined): number | undefined {
  if (a === undefined || b === undefined || !/^[1-9]\d*$/.test(a) || !/^[1-9]\d*$/.test(b)) return undefined;
  return a.length - b.length || Number(a > b) - Number(a < b);
}

/** Checks a reply once, where it comes in. */
export function expectObject(reply: Json | undefined, about: Collection | Target): KubeObject {
  if (isJsonObject(reply)) return asKubeObject(reply);
  throw new BelayError('UnexpectedReply', 'the server did not answer with an object', {
    object: describeTarget(about),
    remedy: 'Check any proxy between here and the API server.',
  });
}

/** A server that cannot leave the rest out sends it. */
export function acceptMetadata(kind: 'PartialObjectMetadata' | 'PartialObjectMetadataList'): string {
  return `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;
}

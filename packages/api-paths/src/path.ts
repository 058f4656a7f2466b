import { BelayError, didYouMean } from '@belay/core';
import type { ApiResource, GroupVersion } from './resource.ts';

export interface Address {
  /** Ignored for a cluster-scoped resource. Without one, a collection spans all namespaces. */
  readonly namespace?: string | undefined;
  /** Without one, the path is the collection's. */
  readonly name?: string | undefined;
  readonly subresource?: string | undefined;
}

/** The REST path of a collection, an object or a subresource. Names keep their case and are escaped. */
export function pathOf(resource: ApiResource, { namespace, name, subresource }: Address = {}): string {
  const parts = [groupVersionPath(resource)];
  if (resource.namespaced && namespace !== undefined)
    parts.push('namespaces', segment('namespace', namespace));
  parts.push(segment('resource', resource.plural));
  if (name === undefined) {
    if (subresource === undefined) return parts.join('/');
    throw new BelayError(
      'InvalidName',
      `the subresource '${subresource}' needs the name of a ${resource.kind}`,
    );
  }
  if (resource.namespaced && namespace === undefined) {
    throw new BelayError('InvalidName', 'a namespace is needed', { object: `${resource.kind} ${name}` });
  }
  parts.push(segment('name', name));
  if (subresource !== undefined) parts.push(subresourceSegment(resource, subresource));
  return parts.join('/');
}

export function groupVersionPath({ group, version }: GroupVersion): string {
  const tail = segment('API version', version);
  return group === '' ? `/api/${tail}` : `/apis/${segment('API group', group)}/${tail}`;
}

function subresourceSegment({ kind, subresources }: ApiResource, subresource: string): string {
  if (subresources.includes(subresource)) return segment('subresource', subresource);
  throw new BelayError('UnknownKind', `${kind} has no subresource '${subresource}'`, {
    remedy: didYouMean(subresource, subresources) ?? `It has: ${subresources.join(', ') || 'none'}.`,
  });
}

/** The server decodes a path before it splits it, so escaping alone would let these address something else. */
function segment(role: string, text: string): string {
  if (text === '' || text === '.' || text === '..' || /[/%\p{Surrogate}]/u.test(text)) {
    throw new BelayError('InvalidName', `'${text}' is not a valid ${role}`, {
      remedy: "It may not be empty, '.' or '..', nor hold '/' or '%'.",
    });
  }
  return encodeURIComponent(text);
}

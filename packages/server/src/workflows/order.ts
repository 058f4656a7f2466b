import { byCodePoint, textAt, type JsonObject } from '@belay/core';
import { Refusal } from '../refusals.ts';

/** Where an object stands in a list. */
export interface Place {
  readonly created: string;
  readonly namespace: string;
  readonly name: string;
}

export function placeOf(object: JsonObject): Place {
  const field = (name: string): string => textAt(object, 'metadata', name) ?? '';
  return { created: field('creationTimestamp'), namespace: field('namespace'), name: field('name') };
}

export function newestFirst(a: Place, b: Place): number {
  return (
    byCodePoint(b.created, a.created) || byCodePoint(a.namespace, b.namespace) || byCodePoint(a.name, b.name)
  );
}

/** A `continue` names the last item given, so that no item is missed or repeated as others come and go. */
export function tokenOf({ created, namespace, name }: Place): string {
  return Buffer.from(['1', created, namespace, name].join('/')).toString('base64url');
}

export function placeIn(token: string): Place {
  const [version, created = '', namespace = '', name] = Buffer.from(token, 'base64url').toString().split('/');
  if (version === '1' && name !== undefined) return { created, namespace, name };
  throw new Refusal(
    400,
    'listOptions.continue is not one that this server gave',
    "Send the last page's metadata.continue.",
  );
}

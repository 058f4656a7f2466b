import { byCodePoint, type KubeObject } from '@belay/core';
import { HttpError } from '../http/errors.ts';

/** What decides an object's position in a list. */
export interface SortKey {
  readonly created: string;
  readonly namespace: string;
  readonly name: string;
}

export function sortKeyOf({ metadata }: KubeObject): SortKey {
  const { creationTimestamp, namespace = '', name = '' } = metadata;
  return { created: creationTimestamp ?? '', namespace, name };
}

export function newestFirst(a: SortKey, b: SortKey): number {
  return (
    byCodePoint(b.created, a.created) || byCodePoint(a.namespace, b.namespace) || byCodePoint(a.name, b.name)
  );
}

/** A continue token holds the key of a page's last item, so that no item is missed or repeated as others come and go. */
export function toContinueToken({ created, namespace, name }: SortKey): string {
  return Buffer.from(['1', created, namespace, name].join('/')).toString('base64url');
}

export function fromContinueToken(token: string): SortKey {
  const [version, created = '', namespace = '', name] = Buffer.from(token, 'base64url').toString().split('/');
  if (version === '1' && name !== undefined) return { created, namespace, name };
  throw invalidContinueToken();
}

export function invalidContinueToken(): HttpError {
  return new HttpError(
    400,
    'listOptions.continue is not one that this server gave',
    "Send the last page's metadata.continue.",
  );
}

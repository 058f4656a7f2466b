import { listAt, textAt, type Json } from '@belay/core';

const secretFields: ReadonlySet<string | number> = new Set([
  'data',
  'stringData',
  'kubectl.kubernetes.io/last-applied-configuration',
]);

/** Whether this is a core Secret, or a list with one in it. */
export function holdsSecrets(object: Json): boolean {
  const isCore = !textAt(object, 'apiVersion')?.includes('/');
  const kind = textAt(object, 'kind');
  return (
    (isCore && (kind === 'Secret' || kind === 'SecretList')) || listAt(object, 'items').some(holdsSecrets)
  );
}

/** Whether a value found under these keys could show a secret. Any map or list might have one inside. */
export function isSecret(object: Json, keys: readonly (string | number)[], value: Json): boolean {
  const isCollection = typeof value === 'object' && value !== null;
  return (isCollection || keys.some((key) => secretFields.has(key))) && holdsSecrets(object);
}

/**
 * A library's error message, if it is safe to show. An expression can decode or slice a secret before it
 * fails, so no search for known values would be enough.
 */
export function unlessSecret(object: Json, message: string): string {
  return holdsSecrets(object) ? 'the details are hidden because the object holds a Secret' : message;
}

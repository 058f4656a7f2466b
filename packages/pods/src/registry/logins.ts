import { entriesOf, objectAt, parseJson, textAt, type Json, type JsonObject } from '@belay/core';
import { canonicalRegistry, type ImageReference } from './reference.ts';

/** One entry of a Docker configuration file. */
export interface RegistryLogin {
  readonly username: string;
  readonly password: string;
  /** Exchanged for a token, in place of the password. */
  readonly identityToken: string | undefined;
  /** Sent to the registry as it is. */
  readonly registryToken: string | undefined;
}

/**
 * The logins that a pull Secret has for an image, the most specific first.
 * Undefined when it holds no Docker configuration that can be read.
 */
export function loginsIn(secret: JsonObject, reference: ImageReference): RegistryLogin[] | undefined {
  const entries = entriesIn(secret);
  if (entries === undefined) return undefined;
  return entriesOf(entries)
    .map(([key, entry]) => ({ ...scopeOf(key), entry }))
    .filter(
      ({ host, path }) => matchesHost(host, reference.registry) && reference.repository.startsWith(path),
    )
    .sort(
      (a, b) => b.path.length - a.path.length || Number(a.host.includes('*')) - Number(b.host.includes('*')),
    )
    .map(({ entry }) => loginOf(entry))
    .filter((login) => Object.values(login).some(Boolean));
}

function entriesIn(secret: JsonObject): JsonObject | undefined {
  const file = (name: string): Json => parseJson(decoded(textAt(secret, 'data', name)));
  try {
    const type = textAt(secret, 'type');
    if (type === 'kubernetes.io/dockerconfigjson') return objectAt(file('.dockerconfigjson'), 'auths');
    return type === 'kubernetes.io/dockercfg' ? objectAt(file('.dockercfg')) : undefined;
  } catch {
    // The parser's error would quote the file.
    return undefined;
  }
}

/** A key may be a whole URL, such as `https://index.docker.io/v1/`, whose API version is not part of the repository path. */
function scopeOf(key: string): { readonly host: string; readonly path: string } {
  const [host = '', ...segments] = key.replace(/^https?:\/\//, '').split('/');
  const hasVersion = segments.length > 1 && /^v[12]$/.test(segments[0] ?? '');
  const path = segments.slice(hasVersion ? 1 : 0).filter(Boolean);
  return { host: canonicalRegistry(host), path: path.join('/') };
}

/** As in the kubelet, a `*` stands for text within one label of the host, and never for a port. */
function matchesHost(pattern: string, registry: string): boolean {
  const portOf = (host: string): string | undefined => /:(\d+)$/.exec(host)?.[1];
  const [wanted, found] = [pattern.split('.'), registry.split('.')];
  if (portOf(pattern) !== portOf(registry) || wanted.length !== found.length) return false;
  return wanted.every((label, index) => matchesLabel(label, found[index] ?? ''));
}

function matchesLabel(pattern: string, label: string): boolean {
  const [head = '', ...pieces] = pattern.split('*');
  const tail = pieces.pop();
  if (tail === undefined) return pattern === label;
  let at = head.length;
  for (const piece of pieces) {
    const found = label.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return label.startsWith(head) && label.slice(at).endsWith(tail);
}

export function loginOf(entry: Json): RegistryLogin {
  const [username = '', ...password] = decoded(textAt(entry, 'auth')).split(':');
  const hasPair = password.length > 0;
  return {
    username: hasPair ? username : (textAt(entry, 'username') ?? ''),
    password: hasPair ? password.join(':') : (textAt(entry, 'password') ?? ''),
    identityToken: textAt(entry, 'identitytoken') || undefined,
    registryToken: textAt(entry, 'registrytoken') || undefined,
  };
}

function decoded(base64: string | undefined): string {
  return Buffer.from(base64 ?? '', 'base64').toString();
}

import { BelayError } from '@belay/core';

/** The parts of an image's name. */
export interface ImageReference {
  /** The host, with its port if it has one. */
  readonly registry: string;
  readonly repository: string;
  /** The digest if there is one, else the tag. */
  readonly version: string;
}

const dockerHub = 'index.docker.io';
export const digestPattern = /^(?:sha256:[\da-f]{64}|sha512:[\da-f]{128})$/;

const hubNames = new Set(['docker.io', dockerHub, 'registry-1.docker.io']);
const hostPattern = /^(?:[a-z\d][a-z\d.-]*|\[[\da-f:]+\])(?::\d{1,5})?$/;
const segmentPattern = /^[a-z\d](?:[a-z\d._-]*[a-z\d])?$/;
const tagPattern = /^\w[\w.-]{0,127}$/;
const maxNameLength = 512;

/** By Docker's rules: only a first part with a dot or a port, or `localhost`, names a registry. */
export function parseReference(image: string): ImageReference {
  const [named = '', digest, ...surplus] = image.split('@');
  const colon = named.lastIndexOf(':');
  const [name, tag] =
    colon > named.lastIndexOf('/') ? [named.slice(0, colon), named.slice(colon + 1)] : [named, 'latest'];
  const [first = '', ...rest] = name.split('/');
  const hasHost = rest.length > 0 && (/[.:]/.test(first) || first === 'localhost');
  const registry = hasHost ? canonicalRegistry(first) : dockerHub;
  const path = hasHost ? rest : [first, ...rest];
  const isValid =
    image.length <= maxNameLength &&
    surplus.length === 0 &&
    hostPattern.test(registry) &&
    URL.canParse(`https://${registry}`) &&
    path.every((segment) => segmentPattern.test(segment)) &&
    tagPattern.test(tag) &&
    (digest === undefined || digestPattern.test(digest));
  if (!isValid) throw new BelayError('InvalidName', 'that is not the name of an image');
  const isOfficial = registry === dockerHub && path.length === 1;
  return { registry, repository: `${isOfficial ? 'library/' : ''}${path.join('/')}`, version: digest ?? tag };
}

/** Docker Hub has three host names, which this maps to one. */
export function canonicalRegistry(host: string): string {
  const lower = host.toLowerCase();
  return hubNames.has(lower) ? dockerHub : lower;
}

/** Podman, Buildah and containerd give this prefix to an image that was never in a registry. */
export function isNodeLocal({ registry }: ImageReference): boolean {
  return registry === 'localhost';
}

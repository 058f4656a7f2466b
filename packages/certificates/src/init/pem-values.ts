// Finds the PEM in a release's values, and the command-line flags that read each. Pure.
import type { X509Certificate } from 'node:crypto';
import { basename } from 'node:path';
import {
  BelayError,
  entriesOf,
  listAt,
  metadataOf,
  objectAt,
  textAt,
  textsIn,
  valueAt,
  type FieldPath,
  type JsonObject,
} from '@belay/core';
import { leavesOf, parseValuePath, type Contents } from '@belay/helm-recovery';
import { isSecretOrConfigMap, objectId, referencedConfig } from '../cluster/objects.ts';
import { describeLocation, type ChartValue } from '../inventory/locations.ts';
import { containsPem, embeddedBlocks } from '../x509/embedded.ts';
import {
  fromBase64,
  hasPrivateKey,
  outsideBlocks,
  parseCertificates,
  parseKey,
  type PrivateKey,
} from '../x509/pem.ts';
import type { Unplaced } from './discovery.ts';

export interface PemValue {
  readonly location: ChartValue;
  readonly pem: string;
  readonly certificates: readonly X509Certificate[];
  readonly key: PrivateKey | undefined;
  /** Without dashes, the flags that name a file which holds it. */
  readonly flags: readonly string[];
}

/** Each scalar of the release's values, with the chart's defaults where it gives none. */
export function effectiveValues({ values, defaults }: Contents): ReturnType<typeof leavesOf> {
  return [
    ...leavesOf(values),
    ...leavesOf(defaults).filter(([, path]) => valueAt(values, ...path) === undefined),
  ];
}

/** Undefined for a path that a plan cannot name, such as one into a list. */
export function valuePathOf(path: FieldPath): string | undefined {
  const text = path
    .map((key) => (typeof key === 'number' ? `[${key}]` : key.replaceAll('.', '\\.')))
    .join('.');
  return parseValuePath(text) && text;
}

export function findPemValues(
  component: string,
  release: Contents,
): { found: PemValue[]; unplaced: Unplaced[] } {
  const objects = [...release.objects(), ...release.hooks()];
  const [found, unplaced]: [PemValue[], Unplaced[]] = [[], []];
  for (const [text, keys] of effectiveValues(release)) {
    if (typeof text !== 'string') continue;
    const isPlain = text.includes('-----BEGIN ');
    const pem = isPlain ? text : fromBase64(text);
    if (!pem.includes('-----BEGIN ') && embeddedBlocks(text).length === 0) continue;
    const path = valuePathOf(keys);
    const location: ChartValue = {
      component,
      path: path ?? keys.join('.'),
      ...(!isPlain && { encoding: 'base64' }),
    };
    const where = describeLocation(location);
    try {
      const [certificates, key] = [
        parseCertificates(pem, where),
        hasPrivateKey(pem) ? parseKey(pem, where) : undefined,
      ];
      if (/^\s*[^\s#]/m.test(outsideBlocks(pem)))
        unplaced.push({ where, reason: 'its PEM is inside another text' });
      else if (path === undefined)
        unplaced.push({ where, reason: 'a plan cannot name a value in a list, or under such a key' });
      else if (!containsPem(objects, pem)) unplaced.push({ where, reason: 'the chart ignores it' });
      else found.push({ location, pem, certificates, key, flags: flagsReading(pem, objects) });
    } catch (error) {
      if (!(error instanceof BelayError)) throw error;
      unplaced.push({ where, reason: error.reason });
    }
  }
  return { found, unplaced };
}

/** Of several values that would do, the one whose path starts most like this one's. */
export function nearest<T extends { readonly location: ChartValue }>(
  to: ChartValue,
  values: readonly T[],
): T | undefined {
  const shared = ({ location: { path } }: T): number => {
    let length = 0;
    while (length < path.length && path[length] === to.path[length]) length++;
    return length;
  };
  return values
    .filter(({ location }) => location.component === to.component && location.encoding === to.encoding)
    .toSorted((a, b) => shared(b) - shared(a))[0];
}

function flagsReading(pem: string, objects: readonly JsonObject[]): string[] {
  return objects.filter(isSecretOrConfigMap).flatMap((config) => {
    const keys = entriesOf({ ...objectAt(config.data), ...objectAt(config.stringData) }).flatMap(
      ([key, text]) => (containsPem(text, pem) ? key : []),
    );
    const inSameNamespace = (object: JsonObject): JsonObject => ({
      ...object,
      metadata: { namespace: metadataOf(config).namespace ?? '' },
    });
    const readers =
      keys.length > 0
        ? objects.filter((object) => referencedConfig(inSameNamespace(object)).has(objectId(config)))
        : [];
    return readers.flatMap((reader) =>
      flagsNaming(keys, objectAt(reader, 'spec', 'template', 'spec') ?? objectAt(reader.spec)),
    );
  });
}

/** A volume's `items` and a mount's `subPath` can give a key another file name. */
function flagsNaming(keys: readonly string[], podSpec: JsonObject | undefined): string[] {
  const containers = listAt(podSpec, 'containers');
  const renamed = (entries: ReturnType<typeof listAt>, from: string, to: string): string[] =>
    entries.flatMap((entry) =>
      keys.includes(textAt(entry, from) ?? '') ? basename(textAt(entry, to) ?? '') : [],
    );
  const items = listAt(podSpec, 'volumes')
    .flatMap((volume) => [volume, ...listAt(volume, 'projected', 'sources')])
    .flatMap((source) => [...listAt(source, 'secret', 'items'), ...listAt(source, 'configMap', 'items')]);
  const mounts = containers.flatMap((container) => listAt(container, 'volumeMounts'));
  const names = [...keys, ...renamed(items, 'key', 'path'), ...renamed(mounts, 'subPath', 'mountPath')];
  const words = textsIn(
    containers.map((container) => [listAt(container, 'command'), listAt(container, 'args')]),
  );
  return [...words.join(' ').matchAll(/--([\w-]+)[= ]["']?(?!-)([^\s"']+)/g)].flatMap(
    ([, flag = '', path = '']) => (names.includes(basename(path)) ? flag : []),
  );
}

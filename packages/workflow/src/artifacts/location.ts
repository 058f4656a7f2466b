// A location is a store and a key in it. One with a key and no store is "key-only", and is in the repository.
import { BelayError, entriesOf, isJsonObject, textAt, type Json } from '@belay/core';
import * as z from 'zod/mini';
import type { KeyRef } from '../spec/fields.ts';
import { fillMap, type Fill } from '../spec/fill.ts';
import { location as locationSchema, type Location, type StoreKind } from './schema.ts';

export const storeKinds: readonly StoreKind[] = [
  's3',
  'oss',
  'gcs',
  'azure',
  'artifactory',
  'http',
  'git',
  'raw',
];

/** The scheme and host, the path, and the query. */
const urlParts = /^([a-z]+:\/\/[^/?#]*)?([^?#]*)(.*)$/is;

export function storeKindOf(location: Location): StoreKind | undefined {
  return storeKinds.find((kind) => location[kind] !== undefined);
}

/** The location alone, without the other fields of its artifact. */
export function locationOf(location: Location): Location {
  const kind = storeKindOf(location);
  return kind ? { [kind]: location[kind] } : {};
}

export function fillLocation(location: Location, fill: Fill): Location {
  return z.parse(locationSchema, fillMap(locationOf(location), fill));
}

/** Whether it says which store it is in. */
export function hasStore({ s3, oss, gcs, azure, artifactory, http, git, raw }: Location): boolean {
  const bucket = s3 ?? oss;
  if (bucket) return Boolean(bucket.endpoint && bucket.bucket);
  if (azure) return Boolean(azure.endpoint && azure.container);
  // A key-only artifact of an Artifactory repository has only the path.
  return Boolean(gcs?.bucket || http || git || raw || artifactory?.url.includes('://'));
}

/** Empty if it has none. The key of a URL is its path, still encoded. */
export function keyOf({ s3, oss, gcs, azure, artifactory, http }: Location): string {
  const url = (artifactory ?? http)?.url;
  return (url === undefined ? ((s3 ?? oss ?? gcs)?.key ?? azure?.blob) : urlParts.exec(url)?.[2]) ?? '';
}

export function withKey(location: Location, key: string): Location {
  const { s3, oss, gcs, azure, artifactory, http } = location;
  const inUrl = (url: string): string => {
    const [, origin = '', , query = ''] = urlParts.exec(url) ?? [];
    return `${origin}/${key.replace(/^\//, '').replace(/[?#]/g, encodeURIComponent)}${query}`;
  };
  if (s3) return { s3: { ...s3, key } };
  if (oss) return { oss: { ...oss, key } };
  if (gcs) return { gcs: { ...gcs, key } };
  if (azure) return { azure: { ...azure, blob: key } };
  if (artifactory) return { artifactory: { ...artifactory, url: inUrl(artifactory.url) } };
  if (http) return { http: { ...http, url: inUrl(http.url) } };
  throw new BelayError('InvalidWorkflow', `a ${storeKindOf(location)} artifact has no key to add a path to`, {
    remedy: 'Pass it whole.',
  });
}

/** The location of `path` inside a folder. The path cannot lead out of it. */
export function within(folder: Location, path: string): Location {
  const parts = path.split('/').filter((part) => part !== '' && part !== '.');
  if (parts.includes('..'))
    throw new BelayError('InvalidWorkflow', `the path '${path}' leads out of its artifact`, {
      remedy: "Remove the '..'.",
    });
  const start = keyOf(folder).replace(/\/+$/, '');
  return withKey(folder, [...(start === '' ? [] : [start]), ...parts].join('/'));
}

/** The same key without its store. */
export function keyOnly(location: Location): Location {
  const kind = storeKindOf(location) ?? 's3';
  return withKey(kind === 'artifactory' ? { artifactory: { url: '' } } : { [kind]: {} }, keyOf(location));
}

/** Every key of a Secret that the location names. */
export function secretsOf(location: Location): KeyRef[] {
  const search = (value: Json | undefined): KeyRef[] =>
    (isJsonObject(value) ? entriesOf(value) : []).flatMap(([field, item]) =>
      field.endsWith('Secret')
        ? { name: textAt(item, 'name') ?? '', key: textAt(item, 'key') ?? '' }
        : search(item),
    );
  return search(locationOf(location));
}

import { BelayError, listAt, textAt, valueAt, type Json, type JsonObject } from '@belay/core';
import type { ImageCommand } from '../settings.ts';
import { digestPattern } from './reference.ts';
import type { Repository } from './repository.ts';

/** In Go's words, which are those of images and of nodes' labels. */
export interface Platform {
  readonly os: string;
  readonly architecture: string;
}

const goNames: Readonly<Record<string, string>> = { x64: 'amd64', ia32: '386', ppc64: 'ppc64le' };
const deepestIndex = 3;
/** Answers are kept in memory, and go into a pod. */
const longestCommand = 64 * 1024;

/** What the pod's `nodeSelector` asks for, else Linux on `ownArchitecture`, which is in Node's words. */
export function platformOf(pod: JsonObject, ownArchitecture: string): Platform {
  const selected = (label: string): string | undefined =>
    textAt(pod, 'spec', 'nodeSelector', `kubernetes.io/${label}`) ??
    textAt(pod, 'spec', 'nodeSelector', `beta.kubernetes.io/${label}`);
  return {
    os: selected('os') ?? 'linux',
    architecture: selected('arch') ?? goNames[ownArchitecture] ?? ownArchitecture,
  };
}

/** Goes from a tag or digest, through any indexes, to the image's configuration. No layer is fetched. */
export async function readCommand(
  repository: Repository,
  version: string,
  platform: Platform,
): Promise<ImageCommand> {
  let manifest = await repository.read('manifests', version);
  for (let depth = 0; depth < deepestIndex && valueAt(manifest, 'manifests') !== undefined; depth++)
    manifest = await repository.read('manifests', digestIn(entryFor(manifest, platform)));
  const image = await repository.read('blobs', digestIn(valueAt(manifest, 'config')));
  const [entrypoint, cmd] = [wordsIn(image, 'Entrypoint'), wordsIn(image, 'Cmd')];
  if (JSON.stringify([entrypoint, cmd]).length <= longestCommand) return { entrypoint, cmd };
  throw new BelayError(
    'LimitExceeded',
    `its command is longer than the limit of ${longestCommand / 1024} KiB`,
  );
}

/** An entry that names no platform is for any. */
function entryFor(index: JsonObject, { os, architecture }: Platform): Json {
  const entries = listAt(index, 'manifests');
  const entry =
    entries.find(
      (each) =>
        textAt(each, 'platform', 'os') === os && textAt(each, 'platform', 'architecture') === architecture,
    ) ?? entries.find((each) => valueAt(each, 'platform') === undefined);
  if (entry !== undefined) return entry;
  throw new BelayError('NothingMatched', `it is not built for ${os}/${architecture}`);
}

function digestIn(descriptor: Json | undefined): string {
  const digest = textAt(descriptor, 'digest') ?? '';
  if (digestPattern.test(digest)) return digest;
  throw new BelayError('UnexpectedReply', 'its manifest is neither OCI nor Docker schema 2');
}

function wordsIn(image: JsonObject, field: string): string[] {
  const words = valueAt(image, 'config', field) ?? [];
  if (Array.isArray(words) && words.every((word) => typeof word === 'string')) return words;
  throw new BelayError('UnexpectedReply', `its ${field} is not a list of texts`);
}

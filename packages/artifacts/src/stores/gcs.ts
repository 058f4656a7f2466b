import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { BelayError, textAt, tryParseJson } from '@belay/core';
import type { Location } from '@belay/workflow';
import { Storage, type StorageOptions } from '@google-cloud/storage';
import { unlessNotFound } from '../failures.ts';
import {
  assertMayUseOwnIdentity,
  ownerField,
  secretText,
  type ObjectStore,
  type StoreAccess,
} from './store.ts';

type Settings = NonNullable<Location['gcs']>;

export async function openGcs(settings: Settings, access: StoreAccess): Promise<ObjectStore> {
  const { signal } = access;
  const bucket = new Storage({
    ...(await credentialsOf(settings, access)),
    retryOptions: { autoRetry: false },
  }).bucket(settings.bucket ?? '');
  const metadataOf = (
    key: string,
  ): Promise<{ generation?: string | number; metadata?: Record<string, unknown> } | undefined> =>
    bucket
      .file(key)
      .getMetadata()
      .then(([metadata]) => metadata, unlessNotFound);
  return {
    async get(key) {
      const found = await metadataOf(key);
      // The SDK's own checksum is computed in JavaScript, and is slower than the network.
      return (
        found && bucket.file(key, { generation: found.generation }).createReadStream({ validation: false })
      );
    },
    async put(key, content, owner) {
      const isSmall = Buffer.isBuffer(content);
      const options = {
        resumable: !isSmall,
        validation: 'md5',
        metadata: { metadata: { [ownerField]: owner } },
      };
      await pipeline(
        Readable.from(isSmall ? [content] : content()),
        bucket.file(key).createWriteStream(options),
        { signal },
      );
    },
    folders: {
      async *list(prefix) {
        for (let pageToken: string | undefined = ''; pageToken !== undefined;) {
          const [files, next]: [{ name: string }[], { pageToken?: string } | null, unknown] =
            await bucket.getFiles({ prefix, pageToken, autoPaginate: false });
          yield* files.map(({ name }) => name);
          pageToken = next?.pageToken;
        }
      },
      async ownerOf(key) {
        const found = await metadataOf(key);
        const owner = found?.metadata?.[ownerField];
        return found && (typeof owner === 'string' ? owner : '');
      },
      delete: (key) => bucket.file(key).delete({ ignoreNotFound: true }),
    },
  };
}

/** Only a key is taken from the Secret. Google's other kinds of credential file name files and URLs to read. */
async function credentialsOf(
  { serviceAccountKeySecret }: Settings,
  access: StoreAccess,
): Promise<StorageOptions> {
  if (!serviceAccountKeySecret?.name) {
    assertMayUseOwnIdentity(access);
    return {};
  }
  const file = tryParseJson((await secretText(access, serviceAccountKeySecret)) ?? '');
  const [email, key] = [textAt(file, 'client_email'), textAt(file, 'private_key')];
  if (email && key)
    return { projectId: textAt(file, 'project_id'), credentials: { client_email: email, private_key: key } };
  throw new BelayError('ArtifactFailed', "serviceAccountKeySecret does not hold a service account's key", {
    remedy: 'Put its JSON file there, or remove the field to use workload identity.',
  });
}

import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { ContainerClient, RestError, StorageSharedKeyCredential } from '@azure/storage-blob';
import { BelayError } from '@belay/core';
import type { Location } from '@belay/workflow';
import { unlessNotFound } from '../failures.ts';
import { uploadInParts } from './parts.ts';
import {
  assertMayUseOwnIdentity,
  ownerField,
  secretText,
  type ObjectStore,
  type StoreAccess,
} from './store.ts';

const requestTimeout = 600_000;
const idleTimeout = 60_000;

type Settings = NonNullable<Location['azure']>;

export async function openAzure(settings: Settings, access: StoreAccess): Promise<ObjectStore> {
  const container = await containerOf(settings, access);
  // The SDK itself would wait for ever.
  const options = (): { abortSignal: AbortSignal } => ({
    abortSignal: AbortSignal.any([access.signal, AbortSignal.timeout(requestTimeout)]),
  });
  return {
    async get(key) {
      try {
        const { readableStreamBody, metadata } = await container
          .getBlobClient(key)
          .download(0, undefined, { abortSignal: access.signal });
        // With a hierarchical namespace, a folder is an empty blob too.
        if (metadata?.hdi_isfolder === 'true') return undefined;
        return Readable.from(unlessSilent(readableStreamBody ?? Readable.from([])), { objectMode: false });
      } catch (error) {
        if (error instanceof RestError && error.code === 'BlobNotFound') return undefined;
        throw error;
      }
    },
    put(key, content, owner) {
      const blob = container.getBlockBlobClient(key);
      const metadata = { [ownerField]: owner };
      const upload = randomUUID();
      return uploadInParts<string>(
        content,
        {
          whole: (bytes) => blob.upload(bytes, bytes.length, { ...options(), metadata }),
          begin: async () => {},
          async part(number, bytes) {
            // The ids of one blob's blocks must all have one length.
            const id = Buffer.from(`${upload}-${String(number).padStart(5, '0')}`).toString('base64');
            await blob.stageBlock(id, bytes, bytes.length, options());
            return id;
          },
          complete: (ids) => blob.commitBlockList(ids, { ...options(), metadata }),
          // Azure discards blocks that are never committed.
          abort: async () => {},
        },
        access.signal,
      );
    },
    folders: {
      async *list(prefix) {
        for await (const { name, metadata } of container.listBlobsFlat({
          abortSignal: access.signal,
          prefix,
          includeMetadata: true,
        }))
          if (metadata?.hdi_isfolder !== 'true') yield name;
      },
      ownerOf: (key) =>
        container
          .getBlobClient(key)
          .getProperties(options())
          .then(({ metadata }) => metadata?.[ownerField] ?? '', unlessNotFound),
      delete: (key) => container.getBlobClient(key).deleteIfExists(options()),
    },
  };
}

/** Fails if the next chunk takes too long. */
async function* unlessSilent(body: NodeJS.ReadableStream): AsyncGenerator<unknown> {
  const stream = Readable.from(body, { objectMode: false });
  const giveUp = (): void =>
    void stream.emit('error', new BelayError('Unreachable', 'the store has stopped sending'));
  let timer = setTimeout(giveUp, idleTimeout);
  try {
    for await (const chunk of stream) {
      clearTimeout(timer);
      yield chunk;
      timer = setTimeout(giveUp, idleTimeout);
    }
  } finally {
    clearTimeout(timer);
  }
}

/** `accountKeySecret` holds the account's key, or a shared access signature. */
async function containerOf(
  { endpoint = '', container = '', accountKeySecret, useSDKCreds }: Settings,
  access: StoreAccess,
): Promise<ContainerClient> {
  const url = `${endpoint.replace(/\/$/, '')}/${encodeURIComponent(container)}`;
  const options = { retryOptions: { maxTries: 1 } };
  const key = useSDKCreds ? undefined : await secretText(access, accountKeySecret);
  if (key === undefined) {
    assertMayUseOwnIdentity(access);
    const { DefaultAzureCredential } = await import('@azure/identity');
    return new ContainerClient(url, new DefaultAzureCredential(), options);
  }
  if (/(^|[?&])sig=/.test(key))
    return new ContainerClient(`${url}?${key.replace(/^\?/, '')}`, undefined, options);
  // An emulator has the account's name in the path, and Azure has it in the host.
  const { hostname, pathname } = new URL(endpoint);
  const account = pathname.split('/')[1] || (hostname.split('.')[0] ?? '');
  return new ContainerClient(url, new StorageSharedKeyCredential(account, key), options);
}

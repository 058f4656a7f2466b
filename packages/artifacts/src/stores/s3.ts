// Amazon S3, and the stores that speak its protocol, such as MinIO and Alibaba's OSS.
import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import * as s3 from '@aws-sdk/client-s3';
import { BelayError } from '@belay/core';
import type { Location } from '@belay/workflow';
import { unlessNotFound } from '../failures.ts';
import { endpointUrl } from './address.ts';
import { uploadInParts } from './parts.ts';
import { S3Transport } from './s3-transport.ts';
import {
  assertMayUseOwnIdentity,
  ownerField,
  secretText,
  type ObjectStore,
  type StoreAccess,
} from './store.ts';

type Settings = NonNullable<Location['s3']>;

export async function openS3(location: Location, access: StoreAccess): Promise<ObjectStore> {
  const { oss } = location;
  const settings: Settings = location.s3 ?? {
    ...oss,
    createBucketIfNotPresent: oss?.createBucketIfNotPresent ? {} : undefined,
  };
  const { bucket: Bucket = '', createBucketIfNotPresent } = settings;
  // The SDK would take an ARN for the name of another host.
  if (!/^[\w.-]+$/.test(Bucket))
    throw new BelayError('ArtifactFailed', "that is not a bucket's name", {
      remedy: 'Put folders in the key.',
    });
  const credentials = await credentialsOf(settings, oss?.securityToken, access);
  const transport = new S3Transport(await secretText(access, settings.caSecret), access.signal);
  const client = new s3.S3Client({
    ...addressingOf(location),
    credentials,
    requestHandler: transport,
    maxAttempts: 1,
    cacheMiddleware: true,
    expectContinueHeader: false,
    // Few stores but Amazon's take the newer checksums. The signature covers each body.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
  });
  let bucketMade: Promise<void> | undefined;
  const inBucket = async <T>(write: () => Promise<T>): Promise<T> => {
    try {
      return await write();
    } catch (error) {
      if (!createBucketIfNotPresent || !isNamed(error, 'NoSuchBucket')) throw error;
      const create = new s3.CreateBucketCommand({
        Bucket,
        ObjectLockEnabledForBucket: createBucketIfNotPresent.objectLocking || undefined,
      });
      bucketMade ??= client.send(create).then(
        () => {},
        (refusal: unknown) => {
          bucketMade = undefined;
          if (!isNamed(refusal, 'BucketAlreadyOwnedByYou')) throw refusal;
        },
      );
      await bucketMade;
      return write();
    }
  };

  return {
    async get(Key) {
      try {
        const { Body } = await client.send(new s3.GetObjectCommand({ Bucket, Key }));
        return Body instanceof Readable ? Body : Readable.from([]);
      } catch (error) {
        if (isNamed(error, 'NoSuchKey')) return undefined;
        throw error;
      }
    },
    put(Key, content, owner) {
      const object = { ...encryptionOf(settings), Bucket, Key, Metadata: { [ownerField]: owner } };
      let upload: s3.AbortMultipartUploadRequest = { Bucket, Key, UploadId: undefined };
      // A bucket with object locking takes no upload without this.
      const checked = (Body: Buffer): { Body: Buffer; ContentMD5: string } => ({
        Body,
        ContentMD5: createHash('md5').update(Body).digest('base64'),
      });
      return uploadInParts<s3.CompletedPart>(
        content,
        {
          whole: (bytes) =>
            inBucket(() => client.send(new s3.PutObjectCommand({ ...object, ...checked(bytes) }))),
          async begin() {
            const { UploadId } = await inBucket(() =>
              client.send(new s3.CreateMultipartUploadCommand(object)),
            );
            upload = { ...upload, UploadId };
          },
          async part(PartNumber, bytes) {
            const { ETag } = await client.send(
              new s3.UploadPartCommand({ ...upload, PartNumber, ...checked(bytes) }),
            );
            return { PartNumber, ETag };
          },
          complete: (Parts) =>
            client.send(new s3.CompleteMultipartUploadCommand({ ...upload, MultipartUpload: { Parts } })),
          abort: () => client.send(new s3.AbortMultipartUploadCommand(upload)),
        },
        access.signal,
      );
    },
    folders: {
      async *list(Prefix) {
        for await (const { Contents = [] } of s3.paginateListObjectsV2({ client }, { Bucket, Prefix }))
          yield* Contents.flatMap(({ Key }) => Key ?? []);
      },
      ownerOf: (Key) =>
        client
          .send(new s3.HeadObjectCommand({ Bucket, Key }))
          .then(({ Metadata }) => Metadata?.[ownerField] ?? '', unlessNotFound),
      delete: (Key) => client.send(new s3.DeleteObjectCommand({ Bucket, Key })),
    },
    close: () => transport.close(),
  };
}

function isNamed(error: unknown, name: string): boolean {
  return error instanceof Error && error.name === name;
}

export function addressingOf(
  location: Location,
): Pick<s3.S3ClientConfig, 'endpoint' | 'region' | 'forcePathStyle' | 'followRegionRedirects'> {
  const { region, addressingStyle } = location.s3 ?? {};
  const endpoint = endpointUrl(location);
  const [isAmazon, amazonRegion] =
    /^https:\/\/s3(?:[.-]([a-z]{2}(?:-[a-z]+)+-\d))?\.amazonaws\.com\/?$/.exec(endpoint) ?? [];
  const [isAlibaba, alibabaRegion] =
    /\/\/(?:s3\.)?oss-([-a-z\d]+?)(?:-internal)?\.aliyuncs\.com/.exec(endpoint) ?? [];
  const chosen = region || amazonRegion || alibabaRegion || 'us-east-1';
  const forcePathStyle = addressingStyle ? addressingStyle === 'path' : !isAmazon && !isAlibaba;
  // Left to choose Amazon's host itself, the SDK can follow a bucket to its region.
  return isAmazon
    ? { region: chosen, forcePathStyle, followRegionRedirects: true }
    : { endpoint, region: chosen, forcePathStyle };
}

/** Keys come first, then a role, then whatever identity the pod has. */
async function credentialsOf(
  settings: Settings,
  token: string | undefined,
  access: StoreAccess,
): Promise<s3.S3ClientConfig['credentials']> {
  const { accessKeySecret, secretKeySecret, sessionTokenSecret, roleARN } = settings;
  if (accessKeySecret?.name && secretKeySecret?.name) {
    const [accessKeyId = '', secretAccessKey = '', sessionToken = token || undefined] = await Promise.all(
      [accessKeySecret, secretKeySecret, sessionTokenSecret].map((reference) =>
        secretText(access, reference),
      ),
    );
    return { accessKeyId, secretAccessKey, sessionToken };
  }
  assertMayUseOwnIdentity(access);
  if (!roleARN) return undefined;
  const { fromTemporaryCredentials } = await import('@aws-sdk/credential-providers');
  return fromTemporaryCredentials({
    params: { RoleArn: roleARN },
    clientConfig: { region: settings.region || 'us-east-1' },
  });
}

function encryptionOf({ encryptionOptions = {} }: Settings): Partial<s3.CreateMultipartUploadRequest> {
  const { enableEncryption, kmsKeyId, kmsEncryptionContext } = encryptionOptions;
  if (!enableEncryption) return {};
  if (!kmsKeyId) return { ServerSideEncryption: 'AES256' };
  const SSEKMSEncryptionContext = kmsEncryptionContext
    ? Buffer.from(kmsEncryptionContext).toString('base64')
    : undefined;
  return { ServerSideEncryption: 'aws:kms', SSEKMSKeyId: kmsKeyId, SSEKMSEncryptionContext };
}

// Artifacts, the places where they are stored, and repositories. The fields are Argo's.
import * as z from 'zod/mini';
import { count, fields, flag, keyRef, scalar, text, textMap, texts } from '../spec/fields.ts';
import { unsupportedFields } from '../spec/unsupported-fields.ts';

const empty = z.optional(z.strictObject({}));
const secret = z.optional(keyRef);
const key = z.optional(scalar);
const login = { usernameSecret: secret, passwordSecret: secret };
const accessKeys = { accessKeySecret: secret, secretKeySecret: secret };

const encryption = { enableEncryption: flag, kmsKeyId: text, kmsEncryptionContext: text };

const s3Bucket = {
  endpoint: text,
  bucket: text,
  region: text,
  insecure: flag,
  addressingStyle: z.optional(z.enum(['', 'path', 'virtual-hosted'])),
  ...accessKeys,
  sessionTokenSecret: secret,
  roleARN: text,
  useSDKCreds: flag,
  caSecret: secret,
  createBucketIfNotPresent: z.optional(z.strictObject({ objectLocking: flag })),
};
const ossBucket = {
  endpoint: text,
  bucket: text,
  ...accessKeys,
  securityToken: text,
  createBucketIfNotPresent: flag,
};
const gcsBucket = { bucket: text, serviceAccountKeySecret: secret };
const azureContainer = { endpoint: text, container: text, accountKeySecret: secret, useSDKCreds: flag };

const httpAuth = z.strictObject({
  basicAuth: z.optional(z.strictObject(login)),
  clientCert: z.optional(z.strictObject({ clientCertSecret: secret, clientKeySecret: secret })),
  oauth2: z.optional(
    z.strictObject({
      clientIDSecret: secret,
      clientSecretSecret: secret,
      tokenURLSecret: secret,
      scopes: texts,
      endpointParams: z.optional(z.array(z.strictObject({ key: z.string(), value: z.optional(scalar) }))),
    }),
  ),
});

const stores = {
  s3: z.optional(
    z.strictObject({
      ...s3Bucket,
      encryptionOptions: z.optional(fields(encryption, unsupportedFields.encryption)),
      key,
    }),
  ),
  oss: z.optional(fields({ ...ossBucket, key }, unsupportedFields.oss)),
  gcs: z.optional(z.strictObject({ ...gcsBucket, key })),
  azure: z.optional(z.strictObject({ ...azureContainer, blob: key })),
  artifactory: z.optional(z.strictObject({ url: z.string(), ...login })),
  http: z.optional(
    fields(
      {
        url: z.string(),
        headers: z.optional(z.array(z.strictObject({ name: z.string(), value: scalar }))),
        auth: z.optional(httpAuth),
      },
      unsupportedFields.http,
    ),
  ),
  git: z.optional(
    z.strictObject({
      repo: z.string(),
      revision: z.optional(scalar),
      branch: z.optional(scalar),
      singleBranch: flag,
      depth: count,
      fetch: texts,
      disableSubmodules: flag,
      ...login,
      sshPrivateKeySecret: secret,
      insecureIgnoreHostKey: flag,
      insecureSkipTLS: flag,
    }),
  ),
  raw: z.optional(z.strictObject({ data: scalar })),
};

export const location = fields({ ...stores, archiveLogs: flag }, unsupportedFields.location);

const gcFields = {
  strategy: z.optional(z.enum(['', 'OnWorkflowCompletion', 'OnWorkflowDeletion', 'Never'])),
  serviceAccountName: text,
  podMetadata: z.optional(z.strictObject({ labels: textMap, annotations: textMap })),
};
export const workflowArtifactGC = z.strictObject({
  ...gcFields,
  forceFinalizerRemoval: flag,
  podSpecPatch: text,
});

export const artifact = z.extend(location, {
  name: z.string(),
  path: text,
  mode: z.optional(
    z
      .int()
      .check(
        z.minimum(0),
        z.maximum(0o777, 'must be at most 511. Write an octal mode with a leading zero, as in 0755'),
      ),
  ),
  recurseMode: flag,
  optional: flag,
  from: text,
  fromExpression: text,
  subPath: z.optional(scalar),
  globalName: text,
  archive: z.optional(
    z.strictObject({
      none: empty,
      zip: empty,
      tar: z.optional(
        z.strictObject({ compressionLevel: z.optional(z.int().check(z.minimum(-2), z.maximum(9))) }),
      ),
    }),
  ),
  artifactGC: z.optional(z.strictObject(gcFields)),
  /** Set in a status, once garbage collection has deleted it. */
  deleted: flag,
});

/** Where an artifact is written in place, its name is of no use. */
export const unnamedArtifact = z.extend(artifact, { name: z._default(z.string(), '') });

export const repository = z.strictObject({
  archiveLogs: flag,
  s3: z.optional(
    z.strictObject({
      ...s3Bucket,
      encryptionOptions: z.optional(z.strictObject(encryption)),
      keyFormat: text,
      keyPrefix: text,
    }),
  ),
  oss: z.optional(z.strictObject({ ...ossBucket, keyFormat: text })),
  gcs: z.optional(z.strictObject({ ...gcsBucket, keyFormat: text })),
  azure: z.optional(z.strictObject({ ...azureContainer, blobNameFormat: text })),
  artifactory: z.optional(z.strictObject({ repoURL: z.string(), keyFormat: text, ...login })),
});

/** `status.artifactRepositoryRef` */
export const repositoryStatus = z.object({
  namespace: text,
  configMap: text,
  key: text,
  default: flag,
  artifactRepository: z.optional(repository),
});

export type StoreKind = keyof typeof stores;
export type Location = z.infer<typeof location>;
export type Artifact = z.infer<typeof artifact>;
export type Repository = z.infer<typeof repository>;
export type RepositoryStatus = z.infer<typeof repositoryStatus>;
export type WorkflowArtifactGC = z.infer<typeof workflowArtifactGC>;

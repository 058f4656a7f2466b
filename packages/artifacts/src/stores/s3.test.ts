import { expect, test } from 'vitest';
import { listArtifact } from '../read.ts';
import { addressingOf } from './s3.ts';

test.for([
  [
    { s3: { endpoint: 's3.amazonaws.com' } },
    { region: 'us-east-1', forcePathStyle: false, followRegionRedirects: true },
  ],
  [
    { s3: { endpoint: 's3.eu-west-1.amazonaws.com' } },
    { region: 'eu-west-1', forcePathStyle: false, followRegionRedirects: true },
  ],
  [
    { s3: { endpoint: 'minio:9000', insecure: true } },
    { endpoint: 'http://minio:9000', region: 'us-east-1', forcePathStyle: true },
  ],
  [
    { s3: { endpoint: 'store', region: 'auto', addressingStyle: 'virtual-hosted' } },
    { endpoint: 'https://store', region: 'auto', forcePathStyle: false },
  ],
  [
    { oss: { endpoint: 'http://oss-cn-hangzhou-internal.aliyuncs.com' } },
    {
      endpoint: 'http://oss-cn-hangzhou-internal.aliyuncs.com',
      region: 'cn-hangzhou',
      forcePathStyle: false,
    },
  ],
] as const)('%j is addressed as %j', ([location, addressing]) => {
  expect(addressingOf(location)).toEqual(addressing);
});

test.for([
  { s3: { endpoint: '127.0.0.1:1', bucket: 'b', key: 'k' } },
  { s3: { endpoint: '127.0.0.1:1', bucket: 'b', key: 'k', roleARN: 'role' } },
  { gcs: { bucket: 'b', key: 'k' } },
  { azure: { endpoint: 'http://127.0.0.1:1', container: 'c', blob: 'k', useSDKCreds: true } },
])('a process that acts for someone else lends no identity to %j', async (location) => {
  const access = {
    readSecret: () => Promise.reject(new Error('unused')),
    lendsNothing: true,
    signal: new AbortController().signal,
  };
  await expect(listArtifact({ name: 'a', ...location }, access)).rejects.toThrow('does not lend its own');
});

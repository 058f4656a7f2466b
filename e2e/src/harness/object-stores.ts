// Real servers for artifacts. Given a node cluster's `start` and address, they run in its network.
import { mkdir } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { JsonObject } from '@belay/core';
import { startCommand, type Running } from './command.ts';
import { installed } from './programs.ts';

export const storeLogin = { accesskey: 'tester', secretkey: 'not-a-secret' };
export const azureKey = Buffer.from('not-a-secret').toString('base64');

/** The settings of a bucket whose login is in the Secret `store`. */
export function bucketAt(address: string, bucket = 'bucket'): JsonObject {
  const [accessKeySecret, secretKeySecret] = Object.keys(storeLogin).map((key) => ({ name: 'store', key }));
  return { endpoint: address, insecure: true, bucket, accessKeySecret, secretKeySecret };
}

/** It has the bucket `bucket`, and keeps its objects in the folder. */
export async function startMinio(folder: string, address: string, start = startCommand): Promise<Running> {
  await mkdir(join(folder, 'bucket'), { recursive: true });
  const env = {
    MINIO_ROOT_USER: storeLogin.accesskey,
    MINIO_ROOT_PASSWORD: storeLogin.secretkey,
    MINIO_UPDATE: 'off',
    MINIO_BROWSER: 'off',
  };
  const running = start(
    [await installed('minio'), 'server', `--certs-dir=${folder}-certs`, `--address=${address}`, folder],
    { env },
  );
  await running.waitForLog(/API: http/);
  return running;
}

/** On loopback, with the account `tester`. */
export async function startAzurite(): Promise<Running & { readonly endpoint: string }> {
  const program = createRequire(import.meta.url).resolve('azurite/dist/src/blob/main.js');
  const flags = [
    '--blobHost=127.0.0.1',
    '--blobPort=0',
    '--inMemoryPersistence',
    '--skipApiVersionCheck',
    '--disableTelemetry',
    '--silent',
  ];
  // Its log goes to standard error, which is what `waitForLog` reads.
  const running = startCommand(['sh', '-c', 'exec "$@" >&2', 'sh', process.execPath, program, ...flags], {
    env: { AZURITE_ACCOUNTS: `tester:${azureKey}` },
  });
  const [, address] = await running.waitForLog(/successfully listens on (\S+)/);
  return { ...running, endpoint: `${address}/tester` };
}

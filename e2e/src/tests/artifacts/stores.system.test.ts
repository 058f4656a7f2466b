// Each store's driver against a real server, without pods.
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { linkSync, readFileSync, symlinkSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { ContainerClient, StorageSharedKeyCredential } from '@azure/storage-blob';
import { deleteArtifact, listArtifact, serveFolder, tunnelStore } from '@belay/artifacts';
import { afterAll, describe, expect, test } from 'vitest';
import { azureKey, bucketAt, startAzurite, startMinio } from '../../harness/object-stores.ts';
import { access, contentsOf, folderOf, load, newFolder, save, source } from './files.fixture.ts';

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = Object(server.address());
  await once(server.close(), 'close');
  return port;
}

const [address, data] = [`127.0.0.1:${await freePort()}`, newFolder()];
let minio = await startMinio(data, address);
const azurite = await startAzurite();
await new ContainerClient(
  `${azurite.endpoint}/box`,
  new StorageSharedKeyCredential('tester', azureKey),
).create();

const tunnel = { port: await freePort(), token: 'a'.repeat(32) };
const local = tunnelStore(tunnel);
const served = newFolder();
function connectTunnel() {
  const socket = connect(tunnel.port, '127.0.0.1').on('error', () => {});
  socket.write(tunnel.token, () => void serveFolder(socket, served));
  return socket;
}
let connection = connectTunnel();
afterAll(async () => {
  minio.child.kill('SIGKILL');
  azurite.child.kill('SIGKILL');
  await Promise.all([local.close?.(), minio.ended]);
});

const s3 = (key: string, fields = {}) => ({ s3: { ...bucketAt(address), key, ...fields } });
const stores = {
  S3: s3,
  'Azure Blob': (blob: string) => ({
    azure: {
      endpoint: azurite.endpoint,
      container: 'box',
      accountKeySecret: { name: 's', key: 'azure' },
      blob,
    },
  }),
  'the folder of belay run': (key: string) => ({ s3: { key } }),
};
const none = { archive: { none: {} } };
const large = randomBytes(20 * 2 ** 20);

/** Calls `midway` once 12 MiB have been read, on the first try only. */
function interrupted(midway: () => unknown) {
  let isDone = false;
  return async function* (path: string) {
    let read = 0;
    for await (const chunk of source(path)) {
      if ((read += chunk.length) > 12 * 2 ** 20 && !isDone) await ((isDone = true), midway());
      yield chunk;
    }
  };
}

describe.each(Object.entries(stores))('%s', (_, at) => {
  test.for([{}, none, { archive: { zip: {} } }, { archive: { tar: { compressionLevel: 0 } } }])(
    'keeps a folder, a file and a large file with %j',
    async (fields) => {
      const files = { 'a b+c%é#?.txt': 'odd', empty: '', [`${'deep/'.repeat(30)}x`]: 'far', same: 'linked' };
      const folder = folderOf(files);
      linkSync(join(folder, 'same'), join(folder, 'twin'));
      const roundTrip = async (path: string) => {
        const artifact = { ...at(`${randomUUID()}/it`), ...fields };
        expect(await save({ ...artifact, path }, {}, local)).toBe(true);
        return (await load(artifact, local)) ?? '';
      };
      expect(contentsOf(await roundTrip(folder))).toEqual({ ...files, twin: 'linked' });
      expect(readFileSync(await roundTrip(join(folder, 'empty')), 'utf8')).toBe('');
      expect(contentsOf(await roundTrip(newFolder()))).toEqual({});
      expect(readFileSync(await roundTrip(join(folderOf({ large }), 'large'))).equals(large)).toBe(true);
    },
  );

  test('has nothing for a missing key or path, which only an optional artifact may', async () => {
    const artifact = { ...at(randomUUID()), path: '/no/such' };
    expect(await save({ ...artifact, optional: true }, {}, local)).toBe(false);
    await expect(save(artifact, {}, local)).rejects.toThrow(
      /artifact 'a'.*left nothing at \/no\/such.*optional/,
    );
    expect(await load({ ...artifact, optional: true }, local)).toBeUndefined();
    await expect(load(artifact, local)).rejects.toThrow(/artifact 'a'.*does not exist/);
  });

  test.for([
    ['an archive', {}, '', 'does not exist'],
    ['a file', none, 'large', 'does not exist'],
    ['a folder', none, '', 'was cut off'],
  ] as const)('never takes %s that was cut off for a whole one', async ([, fields, inside, message]) => {
    const artifact = {
      ...at(randomUUID()),
      ...fields,
      path: join(folderOf({ first: 'small', large }), inside),
    };
    const cut = interrupted(() => Promise.reject(new Error('the container is gone')));
    await expect(save(artifact, { source: cut }, local)).rejects.toThrow('the container is gone');
    await expect(load(artifact, local)).rejects.toThrow(message);
  });

  test('never takes a folder for whole that has one inside which was cut off', async () => {
    const key = randomUUID();
    const cut = interrupted(() => Promise.reject(new Error('the container is gone')));
    await expect(
      save({ ...at(`${key}/part`), ...none, path: folderOf({ large }) }, { source: cut }, local),
    ).rejects.toThrow('gone');
    await expect(load(at(key), local)).rejects.toThrow(`the upload of ${key}/part/ was cut off`);
  });

  test('lists a folder, and not its neighbour of a longer name', async () => {
    const key = randomUUID();
    for (const each of [key, `${key}-more`])
      await save({ ...at(each), ...none, path: folderOf({ a: '', 'b/c': '' }) }, {}, local);
    expect(await listArtifact({ name: 'a', ...at(key) }, { ...access, local })).toEqual([
      `${key}/a`,
      `${key}/b/c`,
    ]);
  });
});

test.for(['S3', 'Azure Blob'] as const)('in %s, only what the workflow stored is deleted', async (name) => {
  const [at, key, path] = [stores[name], randomUUID(), folderOf({ a: '', b: '' })];
  await save({ ...at(key), ...none, path });
  for (const other of ['b', 'theirs']) await save({ ...at(`${key}/${other}`), path }, { owner: 'another' });
  await deleteArtifact({ name: 'a', ...at(key), ...none }, 'mine', access);
  await deleteArtifact({ name: 'a', ...at(`${key}/theirs`) }, 'mine', access);
  expect(await listArtifact({ name: 'a', ...at(key) }, access)).toEqual([`${key}/b`, `${key}/theirs`]);
});

test.for([{}, { archive: { zip: {} } }])('with %j, links are kept, wherever they point', async (fields) => {
  const path = folderOf({ a: 'a' });
  symlinkSync('/usr/bin/python', join(path, 'python'));
  const artifact = { ...s3(randomUUID()), ...fields, path };
  await save(artifact);
  expect(contentsOf(await load(artifact))).toEqual({ a: 'a', python: '-> /usr/bin/python' });
});

test.for([
  [{ bucket: 'absent' }, /bucket does not exist.*Check that the bucket exists/],
  [{ secretKeySecret: { name: 's', key: 'wrong' } }, /signature.*Check its credentials/],
] as const)('with %j, even an optional artifact is an error', async ([fields, message]) => {
  const artifact = { ...s3('key', fields), optional: true, path: folderOf({}) };
  await expect(save(artifact)).rejects.toThrow(message);
  await expect(load(artifact)).rejects.toThrow(message);
});

test('a bucket is created if the artifact says so', async () => {
  const artifact = {
    ...s3('key', { bucket: 'made', createBucketIfNotPresent: { objectLocking: true } }),
    path: folderOf({ a: 'a', b: 'b' }),
  };
  await save(artifact);
  expect(contentsOf(await load(artifact))).toEqual({ a: 'a', b: 'b' });
});

test('an upload and a download outlast a store that is killed in their middle', async () => {
  const artifact = { ...s3(randomUUID()), path: join(folderOf({ large }), 'large') };
  let restarted: Promise<unknown> | undefined;
  const kill = async () => {
    minio.child.kill('SIGKILL');
    await minio.ended;
    restarted = startMinio(data, address).then((running) => (minio = running));
  };
  await save(artifact, { source: interrupted(kill) });
  await restarted;

  const relay = createServer((client) => {
    const store = connect(Number(address.split(':')[1]), '127.0.0.1').on('error', () => client.destroy());
    client
      .on('error', () => {})
      .pipe(store)
      .pipe(client);
    store.on('data', () => {
      if (store.bytesRead < 2 ** 20 || kills > 0) return;
      kills++;
      void kill();
    });
  });
  let kills = 0;
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const loaded = await load(s3(artifact.s3.key, { endpoint: `127.0.0.1:${Object(relay.address()).port}` }));
  relay.close();
  await restarted;
  expect([kills, readFileSync(loaded ?? '').equals(large)]).toEqual([1, true]);
});

test('an upload to belay run outlasts its connection, and a stranger gets none', async () => {
  const stranger = connect(tunnel.port, '127.0.0.1');
  stranger.write('b'.repeat(32));
  expect(await stranger.toArray()).toEqual([]);
  const artifact = { s3: { key: randomUUID() }, path: join(folderOf({ large }), 'large') };
  const reconnect = () => {
    connection.destroy();
    connection = connectTunnel();
  };
  await save(artifact, { source: interrupted(reconnect) }, local);
  expect(readFileSync((await load(artifact, local)) ?? '').equals(large)).toBe(true);
  await expect(save({ ...artifact, s3: { key: '../out' } }, {}, local)).rejects.toThrow(
    'leads out of its folder',
  );
});

describe.each(Object.entries(stores))('a folder in %s', (_, at) => {
  test('loses what an earlier attempt at its step has left, and keeps what other steps have added', async () => {
    const artifact = { ...at(randomUUID()), ...none };
    await save({ ...artifact, path: folderOf({ stale: '', both: 'old' }) }, { owner: 'uid/a' }, local);
    await save({ ...artifact, path: folderOf({ other: '' }) }, { owner: 'uid/b' }, local);
    await save({ ...artifact, path: folderOf({ both: 'new' }) }, { owner: 'uid/a' }, local);
    expect(contentsOf((await load(artifact, local)) ?? '')).toEqual({ both: 'new', other: '' });
    await deleteArtifact({ name: 'a', ...artifact }, 'uid', { ...access, local });
    const left = await load({ ...artifact, optional: true }, local);
    expect(left ? contentsOf(left) : {}).toEqual({});
  });

  test("replaces its own workflow's file at the same key, and nobody else's", async () => {
    const [artifact, path] = [{ ...at(randomUUID()), ...none }, folderOf({ file: 'new' })];
    await save({ ...artifact, path: join(path, 'file') }, { owner: 'uid/a' }, local);
    await expect(save({ ...artifact, path }, { owner: 'other/a' }, local)).rejects.toThrow(
      'a file has that key',
    );
    await save({ ...artifact, path }, { owner: 'uid/b' }, local);
    expect(contentsOf((await load(artifact, local)) ?? '')).toEqual({ file: 'new' });
  });
});

test('a zip refuses a name that it would change', async () => {
  const artifact = { ...s3(randomUUID()), archive: { zip: {} }, path: folderOf({ 'a\\b': '' }) };
  await expect(save(artifact)).rejects.toThrow('backslash');
});

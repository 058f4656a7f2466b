import { mkdir, readdir, readFile, readlink, stat, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { create, type TarOptionsWithAliasesSyncNoFile } from 'tar';
import { expect, test } from 'vitest';
import { envOf, serve, stagingEnv, temporaryFolder } from './program.fixture.ts';
import { stage } from './stage.ts';

/** Stages one artifact, and returns its path. */
async function staged(artifact: object, { to = '' } = {}) {
  const path = to || join(await temporaryFolder(), 'inputs', 'a');
  await stage(stagingEnv(artifact, path), new AbortController().signal);
  return path;
}

const served = async (body: Buffer | string) => ({
  http: { url: await serve((_, response) => response.end(body)) },
});
const textOf = (...path: string[]) => readFile(join(...path), 'utf8');
const modeOf = async (...path: string[]) => (await stat(join(...path))).mode & 0o777;

/** Each file holds its own name. One whose name ends in `.sh` is executable, and one named `link` is a symbolic link. */
async function tarball(names: string[], options: Partial<TarOptionsWithAliasesSyncNoFile> = {}) {
  const cwd = join(await temporaryFolder(), 'source');
  for (const name of names) {
    await mkdir(dirname(join(cwd, name)), { recursive: true });
    if (name === 'link') await symlink('one', join(cwd, name));
    else await writeFile(join(cwd, name), name, { mode: name.endsWith('.sh') ? 0o700 : 0o600 });
  }
  await mkdir(cwd, { recursive: true });
  return create({ cwd, gzip: true, ...options }, names).concat();
}

test('raw data is written as it is, and nothing else is left beside it', async () => {
  const path = await staged({ raw: { data: 'é $(HOME)\r\n' } });
  expect(await textOf(path)).toBe('é $(HOME)\r\n');
  expect(await readdir(dirname(path))).toEqual(['a']);
});

test('empty raw data is an empty file', async () => {
  expect(await textOf(await staged({ raw: { data: '' } }))).toBe('');
});

test('a Secret that is not mounted is named', async () => {
  const auth = { basicAuth: { usernameSecret: { name: 'login', key: 'user' } } };
  await expect(staged({ http: { url: 'http://127.0.0.1:1', auth } })).rejects.toThrow(
    "Secret login: it does not exist, or has no key 'user'",
  );
});

test('only an optional artifact may be missing', async () => {
  const http = { url: await serve((_, response) => response.writeHead(404).end()) };
  expect(await readdir(dirname(await staged({ http, optional: true })))).toEqual([]);
  await expect(staged({ http })).rejects.toThrow(/the artifact 'a' .*does not exist/);
});

test('a tarball that is cut short fails, and puts nothing at its path', async () => {
  const to = join(await temporaryFolder(), 'a');
  const artifact = await served((await tarball(['one', 'two'])).subarray(0, -12));
  await expect(staged(artifact, { to })).rejects.toThrow('unexpected end of file');
  expect(await readdir(dirname(to))).toEqual([]);
});

test('an artifact inside another wins, and is never written through a link of the other', async () => {
  const both = async (inner: string) => {
    const to = await temporaryFolder();
    const inputs = [
      { artifact: { name: 'inner', raw: { data: 'inner' } }, to: join(to, inner) },
      { artifact: { name: 'outer', ...(await served(await tarball(['one', 'link']))) }, to },
    ];
    await stage(envOf({ format: 2, copiesBusybox: false, inputs }), new AbortController().signal);
    return textOf(to, inner);
  };
  expect(await both('one')).toBe('inner');
  await expect(both('link/inner')).rejects.toThrow("cannot put the artifact 'outer'");
});

test('a tarball of several entries becomes a folder, with its symbolic links', async () => {
  const path = await staged(await served(await tarball(['one', 'sub/two', 'link'])));
  expect([await textOf(path, 'one'), await textOf(path, 'sub/two')]).toEqual(['one', 'sub/two']);
  expect(await readlink(join(path, 'link'))).toBe('one');
});

test('a tarball of one entry becomes that entry', async () => {
  expect(await textOf(await staged(await served(await tarball(['only']))))).toBe('only');
  expect(await readdir(await staged(await served(await tarball(['top/a', 'top/b']))))).toEqual(['a', 'b']);
});

test('a tarball is unpacked into the root of a volume, beside what is there', async () => {
  const to = await temporaryFolder();
  await writeFile(join(to, 'earlier'), '');
  await staged(await served(await tarball(['one', 'two'])), { to });
  expect(await readdir(to)).toEqual(['earlier', 'one', 'two']);
});

test('a tarball with an entry outside its folder is refused', async () => {
  const artifact = await served(await tarball(['../outside'], { preservePaths: true }));
  await expect(staged(artifact)).rejects.toThrow("'../outside' leads out of its folder");
});

test.each([
  ['an empty file', async () => Buffer.alloc(0), {}],
  ['gzipped text', async () => gzipSync('no tarball'), {}],
  ['a tarball without gzip', () => tarball(['one'], { gzip: false }), {}],
  [
    'a tarball without gzip that has an entry outside its folder',
    () => tarball(['../outside'], { gzip: false, preservePaths: true }),
    {},
  ],
  ['a tarball under archive.none', () => tarball(['one']), { archive: { none: {} } }],
])('%s is not unpacked', async (_, content, fields) => {
  const body = await content();
  expect(await readFile(await staged({ ...(await served(body)), ...fields }))).toEqual(body);
});

test.each([
  [{}, 0o666],
  [{ mode: 0o400 }, 0o400],
])('a file with %j has the mode %i', async (fields, mode) => {
  expect(await modeOf(await staged({ raw: { data: 'x' }, ...fields }))).toBe(mode);
});

test.each([
  [{}, [0o777, 0o666, 0o777]],
  [{ mode: 0o750 }, [0o750, 0o666, 0o777]],
  [{ mode: 0o750, recurseMode: true }, [0o750, 0o750, 0o750]],
])('with %j, a folder, its file and its program have the modes %j', async (fields, modes) => {
  const path = await staged({ ...(await served(await tarball(['data', 'bin/run.sh']))), ...fields });
  expect([await modeOf(path), await modeOf(path, 'data'), await modeOf(path, 'bin/run.sh')]).toEqual(modes);
});

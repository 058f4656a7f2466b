// The drivers for git and HTTP, against servers on loopback.
import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { afterAll, describe, expect, test } from 'vitest';
import { folderOf, load, newFolder, save, secrets } from './files.fixture.ts';

const servers: ReturnType<typeof createServer>[] = [];
afterAll(() => servers.forEach((server) => server.close().closeAllConnections()));
async function serve(listener: (...args: Parameters<RequestListener>) => unknown) {
  const server = createServer((request, response) => void listener(request, response));
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${Object(server.address()).port}`;
}

const secret = (key: string) => ({ name: 'store', key });
const login = { usernameSecret: secret('accesskey'), passwordSecret: secret('secretkey') };
const basic = `Basic ${btoa(`${secrets.accesskey}:${secrets.secretkey}`)}`;
const textOf = (...path: (string | undefined)[]) => readFileSync(join(...path.map(String)), 'utf8');

describe('git', async () => {
  const root = newFolder();
  const origin = await serve(async (request, response) => {
    if (request.headers.authorization !== basic)
      return response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    const [PATH_INFO, QUERY_STRING] = request.url?.split('?') ?? [];
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      PATH_INFO,
      QUERY_STRING,
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_GIT_PROTOCOL: 'version=2',
    };
    const backend = spawn('git', ['http-backend'], { env });
    request.pipe(backend.stdin).on('error', () => {});
    const answer = await buffer(backend.stdout);
    const end = answer.indexOf('\r\n\r\n');
    const [, type = ''] = /Content-Type: (.*)/.exec(answer.toString('latin1', 0, end)) ?? [];
    return response.writeHead(200, { 'content-type': type }).end(answer.subarray(end + 4));
  });
  const git = (repo: string, line: string) =>
    execFileSync(
      'git',
      ['-C', join(root, repo), '-c', 'user.name=t', '-c', 'user.email=t@example.com', ...line.split(' ')],
      { stdio: 'pipe' },
    )
      .toString()
      .trim();
  const commit = (repo: string, content: string) => {
    writeFileSync(join(root, repo, 'file'), content);
    git(repo, 'add file');
    git(repo, 'commit -m change');
    return git(repo, 'rev-parse HEAD');
  };
  for (const repo of ['app', 'lib']) git('', `init --initial-branch=main ${repo}`);
  const first = commit('app', 'first');
  git('app', 'tag v1');
  git('app', 'checkout -b side');
  commit('app', 'side');
  git('app', 'checkout --detach');
  git('app', `update-ref refs/pull/1/head ${commit('app', 'pulled')}`);
  git('app', 'checkout main');
  git('app', `update-index --add --cacheinfo 160000,${commit('lib', 'library')},lib`);
  writeFileSync(join(root, 'app/.gitmodules'), '[submodule "lib"]\npath = lib\nurl = ../lib\n');
  git('app', 'add .gitmodules');
  commit('app', 'latest');
  const clone = (fields = {}) => load({ git: { repo: `${origin}/app`, ...login, ...fields } });

  test.for([
    [{}, 'latest'],
    [{ revision: 'v1' }, 'first'],
    [{ revision: 'side', depth: 1 }, 'side'],
    [{ revision: first, depth: 1 }, 'first'],
    [{ singleBranch: true, branch: 'side' }, 'side'],
    [{ fetch: ['refs/pull/*:refs/pull/*'], revision: 'refs/pull/1/head' }, 'pulled'],
  ] as const)('with %j checks out %s', async ([fields, content]) => {
    expect(textOf(await clone(fields), 'file')).toBe(content);
  });

  test('clones submodules with the login, and leaves it in no file', async () => {
    const path = await clone();
    expect(textOf(path, 'lib/file')).toBe('library');
    expect(textOf(path, '.git/config') + textOf(path, '.git/modules/lib/config')).not.toMatch(
      /Basic|not-a-secret/,
    );
  });

  test.for([
    [{ passwordSecret: secret('wrong') }, /artifact 'a'.*Check its address, revision and credentials/],
    [{ revision: 'absent' }, /couldn't find remote ref absent/],
    [{ revision: '--upload-pack=false' }, /artifact 'a'.*--upload-pack=false/],
    [{ repo: join(root, 'app') }, /transport 'file' not allowed/],
  ] as const)('with %j fails', async ([fields, message]) => {
    await expect(clone(fields)).rejects.toThrow(message);
  });
});

describe('HTTP', async () => {
  const objects = new Map<string | undefined, Buffer>();
  let failures = 0;
  const origin = await serve(async (request, response) => {
    const { method, url, headers } = request;
    if (url === '/token') {
      const form = new URLSearchParams(await text(request));
      return form.get('client_secret') === secrets.secretkey
        ? response.end(JSON.stringify({ access_token: form.get('scope') }))
        : response.writeHead(400).end();
    }
    if (headers.authorization !== basic && headers.authorization !== 'Bearer read write')
      return response.writeHead(401).end();
    if (url === '/moved' && method === 'PUT')
      return request.resume().on('end', () => response.writeHead(307, { location: '/flaky' }).end());
    if (method === 'PUT') return response.end(void objects.set(url, await buffer(request)));
    const found = objects.get(url);
    if (found && url === '/flaky' && failures++ === 0)
      return response
        .writeHead(200, { 'content-length': found.length })
        .write(found.subarray(0, 9000), () => response.destroy());
    return response.writeHead(found ? 200 : 404).end(found);
  });
  secrets.token = `${origin}/token`;
  const oauth2 = {
    clientIDSecret: login.usernameSecret,
    clientSecretSecret: login.passwordSecret,
    tokenURLSecret: secret('token'),
    scopes: ['read', 'write'],
  };
  const content = randomBytes(100_000).toString('hex');
  const path = join(folderOf({ content }), 'content');

  test.for([
    { artifactory: { url: `${origin}/one`, ...login } },
    { http: { url: `${origin}/two`, auth: { basicAuth: login } }, archive: { none: {} } },
    { http: { url: `${origin}/three`, auth: { oauth2 } } },
    { http: { url: `${origin}/four`, headers: [{ name: 'Authorization', value: basic }] } },
  ])('stores and loads (%#)', async (artifact) => {
    await save({ ...artifact, path });
    expect(textOf(await load(artifact))).toBe(content);
  });

  test('follows an upload that is redirected, and repeats a download that is cut off', async () => {
    await save({ artifactory: { url: `${origin}/moved`, ...login }, path });
    expect([textOf(await load({ artifactory: { url: `${origin}/flaky`, ...login } })), failures]).toEqual([
      content,
      2,
    ]);
  });

  test('names the cause of a refusal, and not the query', async () => {
    const message = `cannot load the artifact 'a' (${origin}/one): got HTTP 401. Check its credentials`;
    await expect(load({ http: { url: `${origin}/one?signature=hidden` } })).rejects.toThrow(message);
  });
});

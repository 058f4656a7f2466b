import { mkdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import type { TestContext } from 'vitest';
import { listenOnLoopback } from '../../harness/loopback.ts';
import { writeChart } from './chart.fixture.ts';
import type { TestRelease } from './release.fixture.ts';

/** Serves a folder's files on loopback. `login` is `user:password`. */
export async function serveFolder({ onTestFinished }: TestContext, folder: string, login?: string) {
  const requests: string[] = [];
  const server = createServer(({ url = '', headers }, response) => {
    const name = basename(url.replace(/\?.*/, ''));
    requests.push(name);
    if (login && headers.authorization !== `Basic ${btoa(login)}`) return void response.writeHead(401).end();
    readFile(join(folder, name)).then(
      (bytes) => response.end(bytes),
      () => response.writeHead(404).end(),
    );
  });
  const port = await listenOnLoopback(server);
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${port}`, requests };
}

/** Serves the workspace's folder `served` as a chart repository. */
export async function serveRepository(context: TestContext, release: TestRelease, login?: string) {
  const folder = release.path('served');
  mkdirSync(folder);
  return {
    ...(await serveFolder(context, folder, login)),
    publish: async (version: string) => {
      await release.helm('package', writeChart(release.path(version), version), '--destination', folder);
      await release.helm('repo', 'index', folder);
    },
  };
}

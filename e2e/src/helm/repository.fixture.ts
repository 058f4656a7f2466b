import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import type { TestContext } from 'vitest';
import { writeChart } from './chart.fixture.ts';
import type { Site } from './site.fixture.ts';

/** Serves the site's folder `served` on loopback, as a chart repository. `login` is `user:password`. */
export async function serveRepository({ onTestFinished }: TestContext, site: Site, login?: string) {
  const folder = site.path('served');
  mkdirSync(folder);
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
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return {
    url: `http://127.0.0.1:${Object(server.address()).port}`,
    requests,
    publish: async (version: string) => {
      await site.helm('package', writeChart(site.path(version), version), '--destination', folder);
      await site.helm('repo', 'index', folder);
    },
  };
}

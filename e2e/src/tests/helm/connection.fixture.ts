import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { inject, type TestContext } from 'vitest';
import { listenOnLoopback } from '../../harness/loopback.ts';
import type { TestRelease } from './release.fixture.ts';

/** How to reach the shared cluster. */
export function sharedClusterAccess(): { server: string; authority: string; token: string } {
  const { clusters, users } = JSON.parse(readFileSync(inject('kubeconfig'), 'utf8'));
  const { server, 'certificate-authority': authority } = clusters[0].cluster;
  return { server, authority, token: users[0].user.token };
}

/** Stands in for a cluster that must not be contacted, and counts connections. */
export async function startDecoy({ onTestFinished }: TestContext) {
  const decoy = { server: '', connections: 0 };
  const listener = createServer((socket) => {
    decoy.connections++;
    socket.destroy();
  });
  const port = await listenOnLoopback(listener);
  onTestFinished(() => void listener.close());
  return Object.assign(decoy, { server: `https://127.0.0.1:${port}` });
}

interface Entry {
  readonly cluster?: object;
  readonly user?: object;
  readonly namespace?: string;
}

/** A kubeconfig whose first context is current. Each has the shared cluster's settings, overridden by its own. */
export function kubeconfigWith(release: TestRelease, contexts: Record<string, Entry>) {
  const { server, authority, token } = sharedClusterAccess();
  const entries = Object.entries(contexts);
  const config = {
    'current-context': entries[0]?.[0],
    clusters: entries.map(([name, { cluster }]) => ({
      name,
      cluster: { server, 'certificate-authority': authority, ...cluster },
    })),
    users: entries.map(([name, { user }]) => ({ name, user: { token, ...user } })),
    contexts: entries.map(([name, { namespace }]) => ({
      name,
      context: { cluster: name, user: name, namespace },
    })),
  };
  return release.file('kubeconfig', JSON.stringify({ apiVersion: 'v1', kind: 'Config', ...config }));
}

import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import type { CommandLine, Environment } from '../harness/command.ts';
import { helmEnvironment } from '../harness/helm.ts';
import { installed } from '../harness/programs.ts';
import { apps, archiveOf, imageOf } from '../images/build.ts';
import { startNodeCluster, type NodeCluster } from '../node/cluster.ts';

declare module 'vitest' {
  export interface ProvidedContext {
    deployed: {
      /** Goes before a command that is to reach the cluster. */
      entrance: CommandLine;
      kubectl: CommandLine;
      helm: Record<3 | 4, Environment>;
    };
  }
}

const root = join(import.meta.dirname, '../../..');
const images = { 'controller.image': imageOf('controller'), 'executor.image': imageOf('executor') };
const single = { ...images, 'controller.replicas': 1 };

/** Three controllers side by side, all in the namespace `belay`. */
const releases = [
  { name: 'belay', major: 4, values: images },
  { name: 'pods', major: 3, values: { ...single, instanceId: 'pods', resourceSteps: 'pod' } },
  {
    name: 'team',
    major: 4,
    values: {
      ...single,
      instanceId: 'Team.A',
      namespace: 'team',
      'settings.workflowDefaults.metadata.labels.edition': 'first',
    },
  },
] as const;

export default async function setup(project: TestProject) {
  const cluster = await startNodeCluster();
  try {
    const helm = { 3: await helmEnvironment(3, cluster.folder), 4: await helmEnvironment(4, cluster.folder) };
    await install(cluster, helm);
    const kubectl = await installed('kubectl');
    const cache = `--cache-dir=${join(cluster.folder, 'kubectl-cache')}`;
    project.provide('deployed', { entrance: cluster.entrance, kubectl: [kubectl, cache], helm });
  } catch (error) {
    await cluster.stop();
    throw error;
  }
  return () => cluster.stop();
}

async function install(cluster: NodeCluster, helm: Record<3 | 4, Environment>) {
  const kubectl = (line: string) => cluster.kubectl(line.split(' '));
  await Promise.all(apps.map((app) => cluster.importArchive(archiveOf(root, app))));
  for (const name of ['belay', 'team']) await kubectl(`create namespace ${name}`);
  await kubectl('label namespace belay team pod-security.kubernetes.io/enforce=restricted');
  for (const { name, major, values } of releases) {
    const flags = Object.entries(values).map(([key, value]) => `--set=${key}=${value}`);
    const chart = join(root, 'apps/controller/chart');
    await cluster.run(['helm', 'install', name, chart, '--namespace=belay', ...flags], { env: helm[major] });
  }
  try {
    await kubectl('rollout status deployment --namespace=belay --timeout=3m');
  } catch (cause) {
    const events = await kubectl('get events --namespace=belay');
    const logs = await kubectl('logs --namespace=belay --prefix --ignore-errors -l app.kubernetes.io/name');
    throw new Error(`the controllers are not ready:\n${events}\n${logs}`, { cause });
  }
}

import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { bash, type CommandLine, type Environment } from '../../harness/command.ts';
import { helmEnvironment } from '../../harness/helm.ts';
import { apps, archiveOf, imageOf } from '../../harness/images/build.ts';
import { startNodeCluster, type NodeCluster } from '../../harness/node/cluster.ts';
import { root } from '../../harness/paths.ts';
import { installed } from '../../harness/programs.ts';
import { example } from '../docs/page.fixture.ts';

declare module 'vitest' {
  export interface ProvidedContext {
    deployed: {
      /** A prefix that runs a command where it can reach the cluster. */
      execPrefix: CommandLine;
      kubectl: CommandLine;
      helm: Record<3 | 4, Environment>;
    };
  }
}

const single = {
  'controller.image': imageOf('controller'),
  'executor.image': imageOf('executor'),
  'controller.replicas': 1,
};

/**
 * Stands in for the manual's first commands, since the node reaches no registry. `npm run images:local` has built
 * each Dockerfile by now, so `docker build` picks that image, and `docker push` gives it its name on the node.
 */
const withoutRegistry = `
declare -A built
npm() { :; }
docker() {
  case $* in
    "build -f "*" -t "*" .") test -f "$3"; built[$5]=localhost/belay-$(basename "$(dirname "$3")"):dev ;;
    "push "*) ctr --namespace=k8s.io images tag "\${built[$2]}" "$2" ;;
    *) false ;;
  esac
}`;

/** Busybox stands in for the images that the manual's examples name. */
const standIns = ['docker.io/library/busybox:1', 'example.com/migrate:1'];

/** Beside the manual's release `belay`, and in its namespace. */
const releases = [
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
    project.provide('deployed', { execPrefix: cluster.execPrefix, kubectl: [kubectl, cache], helm });
  } catch (error) {
    await cluster.stop();
    throw error;
  }
  return () => cluster.stop();
}

async function install(cluster: NodeCluster, helm: Record<3 | 4, Environment>) {
  const kubectl = (line: string) => cluster.kubectl(line.split(' '));
  await Promise.all(apps.map((app) => cluster.importArchive(archiveOf(root, app))));
  for (const name of standIns)
    await cluster.importImage({ name, folder: join(cluster.folder, 'busybox'), config: { Cmd: ['true'] } });
  const manual = `cd "$CLONE"
${withoutRegistry}
${example('docs/install.md', 'helm install')}`;
  await cluster.run(bash(manual), { env: { ...helm[4], CLONE: root } });
  await kubectl('create namespace team');
  // It warns of pods that are there already and do not pass.
  await kubectl(
    'label namespace belay team pod-security.kubernetes.io/enforce=restricted --warnings-as-errors',
  );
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

// The API server is a Helm release, and is upgraded through itself. The tests check it through the cluster's first server.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { KubeClient, loadAccess } from '@belay/kube';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { isRunning, type CommandLine, type Environment } from '../../harness/command.ts';
import { helmEnvironment, helmMajors, writeChart, type HelmMajor } from '../../harness/helm.ts';
import { busyboxImage, startNodeCluster, type NodeCluster } from '../../harness/node/cluster.ts';
import { network } from '../../harness/node/machine.ts';
import { launcher } from '../../harness/paths.ts';
import { startWebhook, type Webhook } from '../../harness/webhook.ts';
import { routes, selfHostedChart } from './self-hosted.fixture.ts';

let cluster: NodeCluster;
let chart: string;
let throughItself: string;
let client: KubeClient;
let webhook: Webhook;
beforeAll(async () => {
  cluster = await startNodeCluster();
  ({ chart, kubeconfig: throughItself } = await selfHostedChart(cluster));
  client = new KubeClient(await loadAccess({ kubeconfig: await cluster.forwardedKubeconfig() }));
  webhook = await startWebhook(cluster.folder, network.nodeAddress);
  await cluster.exposePort(webhook.port);
});
afterAll(async () => {
  client?.close();
  webhook?.[Symbol.dispose]();
  await cluster?.stop();
});

const kubectl = (line: string) => cluster.kubectl(line.split(' '));
const items = async (line: string) => JSON.parse(await kubectl(`get ${line} -o json`)).items;
const belay = [process.execPath, launcher] as const;

describe.for(helmMajors)('Helm %i', (major) => {
  let env: Environment;
  beforeAll(async () => void (env = await helmEnvironment(major, cluster.folder)));

  const statuses = async (release: string) =>
    JSON.parse(await cluster.run(['helm', 'history', release, '-o', 'json'], { env })).map(
      ({ status }) => status,
    );

  async function install(kind: string) {
    onTestFinished(async () => {
      await kubectl('delete secrets -l name=api-server');
      await kubectl(`delete ${kind} api-server --cascade=foreground --ignore-not-found`);
      await kubectl('delete --raw /apis/networking.k8s.io/v1/namespaces/default/ingresses');
    });
    await cluster.run(['helm', 'install', 'api-server', chart, `--set=kind=${kind},edition=old`], { env });
    await kubectl(`rollout status ${kind}/api-server --timeout=3m`);
    return async (program: CommandLine, ...flags: string[]) => {
      // Writes of Ingresses hang until the old server is gone, so that it always goes in the middle of Helm's work.
      const fault = { does: 'hang', on: 'changed ingresses', namespace: 'default' } as const;
      const hanging = await webhook.install(client, fault);
      const { ended } = cluster.start(
        [...program, 'upgrade', 'api-server', chart, `--set=kind=${kind},edition=new`, '--wait', ...flags],
        {
          env: { ...env, KUBECONFIG: throughItself },
        },
      );
      try {
        await expect
          .poll(() => items('pods -l edition=old'), { timeout: 180_000, interval: 250 })
          .toEqual([]);
      } finally {
        await hanging[Symbol.asyncDispose]();
      }
      return ended;
    };
  }

  test('by itself is cut off and left pending', async () => {
    const upgrade = await install('Deployment');
    expect(await upgrade(['helm'])).toMatchObject({ status: 1 });
    expect(await statuses('api-server')).toEqual(['deployed', 'pending-upgrade']);
    expect(await items('ingresses -l edition=old')).not.toEqual([]);
  });

  test.for(['Deployment', 'DaemonSet'])('under Belay upgrades the server as a %s', async (kind) => {
    const upgrade = await install(kind);
    const { status, stdout, stderr } = await upgrade(belay, '-o', 'json');
    expect(status, stderr).toBe(0);

    expect(await items('pods -l part-of=api-server')).toMatchObject([
      { metadata: { labels: { edition: 'new' } }, status: { containerStatuses: [{ ready: true }] } },
    ]);
    const objects = await items(`${kind},ingresses -l part-of=api-server`);
    expect(objects.map(({ metadata }) => metadata.labels.edition)).toEqual(Array(routes + 1).fill('new'));
    const history = await statuses('api-server');
    expect(history.at(-1)).toBe('deployed');
    expect(history).not.toContain('pending-upgrade');
    expect(JSON.parse(stdout).attempts, 'the outage should have cut Helm off').toBeGreaterThan(1);
  });
});

describe('a DaemonSet whose only pod is not ready', () => {
  async function agent(name: string, major: HelmMajor) {
    const gates = join(cluster.folder, `${name}-gates`);
    mkdirSync(gates);
    const path = await writeChart(cluster.folder, name, agentTemplate(gates));
    const env = await helmEnvironment(major, cluster.folder);
    const pods = () => items(`pods -l app=${name}`);
    return {
      upgrade: (program: CommandLine) =>
        cluster.start([...program, 'upgrade', '--install', name, path, '--wait'], { env }),
      open: () => writeFileSync(join(gates, 'open'), ''),
      readiness: async () => (await pods()).map(({ status }) => status.containerStatuses?.[0].ready ?? false),
      failedProbes: async () => {
        const [pod] = await pods();
        const [event] = await items(
          `events --field-selector reason=Unhealthy,involvedObject.name=${pod?.metadata.name}`,
        );
        return event?.count ?? 0;
      },
    };
  }

  test("passes Helm 3's --wait", async () => {
    const { upgrade, readiness } = await agent('control', 3);
    expect(await upgrade(['helm']).ended).toMatchObject({ status: 0 });
    expect(await readiness()).toEqual([false]);
  });

  test.for(helmMajors)('holds Belay on Helm %i until it is', async (major) => {
    const { upgrade, open, readiness, failedProbes } = await agent(`agent-${major}`, major);
    const running = upgrade(belay);
    await expect.poll(failedProbes, { timeout: 180_000, interval: 1000 }).toBeGreaterThan(4);
    expect(isRunning(running.child)).toBe(true);

    open();
    expect(await running.ended).toMatchObject({ status: 0 });
    expect(await readiness()).toEqual([true]);
  });
});

/** Its pod is ready once `gates` holds the file `open`. */
function agentTemplate(gates: string) {
  return `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: {{ .Release.Name }}}
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      terminationGracePeriodSeconds: 0
      volumes:
        - {name: gates, hostPath: {path: ${JSON.stringify(gates)}}}
      containers:
        - name: agent
          image: ${busyboxImage}
          volumeMounts:
            - {name: gates, mountPath: /gates}
          readinessProbe:
            periodSeconds: 1
            exec: {command: [test, -e, /gates/open]}
`;
}

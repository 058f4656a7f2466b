import { writeFile } from 'node:fs/promises';
import { describe, expect, test } from 'vitest';
import { expectExit } from '../../harness/assertions.fixture.ts';
import { helmMajors } from '../../harness/helm.ts';
import { gateAt, writeChart } from './chart.fixture.ts';
import { kubeconfigWith, startDecoy } from './connection.fixture.ts';
import { testRelease } from './release.fixture.ts';
import { serveRepository } from './repository.fixture.ts';

describe.concurrent.for(helmMajors)('Helm %i', (major) => {
  test('values that can be read only once survive an interruption, as does the chart', async (context) => {
    const release = await testRelease(context, major);
    const { url, requests } = await serveRepository(context, release);
    release.file('served/remote.yaml', 'remote: from-a-url');
    release.file('text', 'from a file\n');
    await expectExit(0, release.launch('mkfifo', ['fifo']).ended);
    await release.deploy('--set=message=old');

    const sources = ['-f', '-', '-f', 'fifo', '-f', `${url}/remote.yaml`, '--set-file', 'text=text'];
    const upgrade = release.startBelay(
      ['upgrade', ...sources, 'web', ...gateAt(2), './chart', '-o', 'json'],
      {
        stdin: 'message: from-a-pipe',
      },
    );
    await writeFile(release.path('fifo'), 'queued: from-a-fifo');
    await release.atGate();
    release.file('text', 'changed');
    writeChart(release.chart, '2.0.0');
    process.kill(release.helmPid(), 'SIGKILL');

    const { json } = await expectExit(0, upgrade.ended);
    expect(json()).toMatchObject({ revision: 3, attempts: 2, cleared: [2] });
    expect((await release.record(3)).body.config).toMatchObject({
      queued: 'from-a-fifo',
      remote: 'from-a-url',
      text: 'from a file\n',
    });
    expect((await release.api('configmaps/web')).data).toEqual({ message: 'from-a-pipe', chart: '1.0.0' });
    expect(requests).toEqual(['remote.yaml']);
    expect(release.calls().join('\n')).not.toContain('from-a');
  });

  test("a repository's chart is pinned, and its password goes on no command line", async (context) => {
    const release = await testRelease(context, major);
    const { url, publish } = await serveRepository(context, release, 'reader:open-sesame');
    await publish('1.0.0');

    const login = ['--repo', url, '--username', 'reader', '--password', 'open-sesame'];
    const upgrade = release.startBelay(['upgrade', 'web', 'shop', ...login, ...gateAt(1)]);
    await release.atGate();
    await publish('1.1.0');
    process.kill(release.helmPid(), 'SIGKILL');

    const { stdout, stderr } = await expectExit(0, upgrade.ended);
    expect(await release.history()).toEqual(['failed', 'deployed']);
    expect((await release.api('configmaps/web')).data.chart).toBe('1.0.0');
    expect([stdout, stderr, ...release.calls()].join('\n')).not.toContain('open-sesame');
  });
});

test.concurrent.for(helmMajors)(
  'with --kube-context, Helm %i and Belay ask no other cluster',
  async (major, context) => {
    const release = await testRelease(context, major);
    const decoy = await startDecoy(context);
    const kubeconfig = kubeconfigWith(release, {
      current: { cluster: { server: decoy.server } },
      meant: { namespace: release.namespace },
    });
    const launch = { kubeconfig, env: { HELM_NAMESPACE: undefined, HELM_KUBECONTEXT: 'current' } };

    await expectExit(0, release.belay(['upgrade', 'web', '--kube-context', 'meant', release.chart], launch));
    await expectExit(0, release.belay(['recover', 'web', '--kube-context=meant'], launch));

    expect(await release.history()).toEqual(['deployed']);
    expect(decoy.connections).toBe(0);
  },
);

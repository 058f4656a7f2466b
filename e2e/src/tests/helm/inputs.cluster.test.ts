import { writeFile } from 'node:fs/promises';
import { describe, expect, test } from 'vitest';
import { helmMajors } from '../../harness/helm.ts';
import { gateAt, writeChart } from './chart.fixture.ts';
import { serveRepository } from './repository.fixture.ts';
import { expectExit, openSite } from './site.fixture.ts';
import { kubeconfigWith, startDecoy } from './whereabouts.fixture.ts';

describe.concurrent.for(helmMajors)('Helm %i', (major) => {
  test('values that can be read only once survive an interruption, as does the chart', async (context) => {
    const site = await openSite(context, major);
    const { url, requests } = await serveRepository(context, site);
    site.file('served/remote.yaml', 'remote: from-a-url');
    site.file('text', 'from a file\n');
    await expectExit(0, site.launch('mkfifo', ['fifo']).ended);
    await site.deploy('--set=message=old');

    const sources = ['-f', '-', '-f', 'fifo', '-f', `${url}/remote.yaml`, '--set-file', 'text=text'];
    const upgrade = site.startBelay(['upgrade', ...sources, 'web', ...gateAt(2), './chart', '-o', 'json'], {
      stdin: 'message: from-a-pipe',
    });
    await writeFile(site.path('fifo'), 'queued: from-a-fifo');
    await site.atGate();
    site.file('text', 'changed');
    writeChart(site.chart, '2.0.0');
    process.kill(site.helmPid(), 'SIGKILL');

    const { json } = await expectExit(0, upgrade.ended);
    expect(json()).toMatchObject({ revision: 3, attempts: 2, cleared: [2] });
    expect((await site.record(3)).body.config).toMatchObject({
      queued: 'from-a-fifo',
      remote: 'from-a-url',
      text: 'from a file\n',
    });
    expect((await site.api('configmaps/web')).data).toEqual({ message: 'from-a-pipe', chart: '1.0.0' });
    expect(requests).toEqual(['remote.yaml']);
    expect(site.calls().join('\n')).not.toContain('from-a');
  });

  test("a repository's chart is pinned, and its password goes on no command line", async (context) => {
    const site = await openSite(context, major);
    const { url, publish } = await serveRepository(context, site, 'reader:open-sesame');
    await publish('1.0.0');

    const login = ['--repo', url, '--username', 'reader', '--password', 'open-sesame'];
    const upgrade = site.startBelay(['upgrade', 'web', 'shop', ...login, ...gateAt(1)]);
    await site.atGate();
    await publish('1.1.0');
    process.kill(site.helmPid(), 'SIGKILL');

    const { stdout, stderr } = await expectExit(0, upgrade.ended);
    expect(await site.history()).toEqual(['failed', 'deployed']);
    expect((await site.api('configmaps/web')).data.chart).toBe('1.0.0');
    expect([stdout, stderr, ...site.calls()].join('\n')).not.toContain('open-sesame');
  });
});

test.concurrent.for(helmMajors)(
  'with --kube-context, Helm %i and Belay ask no other cluster',
  async (major, context) => {
    const site = await openSite(context, major);
    const decoy = await startDecoy(context);
    const kubeconfig = kubeconfigWith(site, {
      current: { cluster: { server: decoy.server } },
      meant: { namespace: site.namespace },
    });
    const launch = { kubeconfig, env: { HELM_NAMESPACE: undefined, HELM_KUBECONTEXT: 'current' } };

    await expectExit(0, site.belay(['upgrade', 'web', '--kube-context', 'meant', site.chart], launch));
    await expectExit(0, site.belay(['recover', 'web', '--kube-context=meant'], launch));

    expect(await site.history()).toEqual(['deployed']);
    expect(decoy.connections).toBe(0);
  },
);

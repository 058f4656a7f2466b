import { readdirSync } from 'node:fs';
import { describe, expect, inject, test } from 'vitest';
import { proxyForTest } from '../../harness/api-proxy.fixture.ts';
import { eventually, expectExit } from '../../harness/assertions.fixture.ts';
import { helmMajors } from '../../harness/helm.ts';
import { gateAt } from './chart.fixture.ts';
import { isRunning, leasePath, testRelease, type TestRelease } from './release.fixture.ts';
import { grant } from './rights.fixture.ts';
import { first, killHelmAtGate, second } from './stuck.fixture.ts';

async function upgradeBlockedAtGate(release: TestRelease) {
  await release.deploy(...first);
  const upgrade = release.startUpgrade(...second, ...gateAt(2));
  await release.atGate();
  return upgrade;
}

const untilEnded = (pid: number) => eventually(async () => expect(await isRunning(pid)).toBe(false));

describe.concurrent('a Belay that stops', () => {
  test.for(helmMajors)(
    'killed, it takes Helm %i and its files along, and a rerun finishes',
    async (major, context) => {
      const release = await testRelease(context, major);
      const upgrade = await upgradeBlockedAtGate(release);
      const claims = await release.claims();
      expect(readdirSync(release.path('tmp'))).not.toEqual([]);

      upgrade.signal('SIGKILL');
      await untilEnded(release.helmPid());
      await eventually(() => expect(readdirSync(release.path('tmp'))).toEqual([]));

      await expectExit(0, release.upgrade(...second, ...gateAt(2)));
      expect(await release.history()).toEqual(['superseded', 'failed', 'deployed']);
      expect(await release.claims()).toEqual(claims);
    },
  );

  test('when Helm is killed with it, the pending revision is known to be dead', async (context) => {
    const release = await testRelease(context, 4);
    const upgrade = await upgradeBlockedAtGate(release);
    upgrade.signal('SIGSTOP');
    process.kill(release.helmPid(), 'SIGKILL');
    upgrade.signal('SIGKILL');
    expect(await release.history()).toEqual(['deployed', 'pending-upgrade']);

    await expectExit(0, release.recover());
    expect(await release.history()).toEqual(['deployed', 'failed']);
  });

  test('killed in a rollback, which has no writer label, it is still known to be dead', async (context) => {
    const release = await testRelease(context, 3);
    await release.deploy(...gateAt(1, 'post-rollback'));
    await expectExit(1, release.upgrade('--set-json=claims=["Invalid"]'));
    const recovery = release.startBelay(['recover', 'web', '--rollback']);
    await release.atGate();
    recovery.signal('SIGKILL');
    await untilEnded(release.helmPid());
    expect(await release.history()).toEqual(['deployed', 'failed', 'pending-rollback']);

    await expectExit(0, release.recover('--rollback', '--no-hooks'));
    expect(await release.history()).toEqual(['superseded', 'failed', 'failed', 'deployed']);
    await expect(release.api(leasePath)).rejects.toThrow(/not found/);
  });

  test('frozen, it loses its Helm before another takes over, and then gives way', async (context) => {
    const release = await testRelease(context, 3);
    const frozen = await upgradeBlockedAtGate(release);
    const helm = release.helmPid();
    frozen.signal('SIGSTOP');

    await expectExit(0, release.upgrade(...second, '--set=message=v3'));
    expect(await isRunning(helm)).toBe(false);
    frozen.signal('SIGCONT');
    expect((await expectExit(1, frozen.ended)).stderr).toContain('Lease');
    expect(await release.history()).toEqual(['superseded', 'failed', 'deployed']);
    expect(await release.message()).toBe('v3');
  });

  test('a taken Lease ends Helm, and nothing more is written', async (context) => {
    const release = await testRelease(context, 4);
    const upgrade = await upgradeBlockedAtGate(release);
    await release.patch(leasePath, { spec: { holderIdentity: 'someone-else' } });

    expect((await expectExit(1, upgrade.ended)).stderr).toContain('someone-else took over the Lease');
    expect(await isRunning(release.helmPid())).toBe(false);
    expect(await release.history()).toEqual(['deployed', 'pending-upgrade']);
    expect((await release.api(leasePath)).spec.holderIdentity).toBe('someone-else');
  });

  test.for([
    ['SIGINT', 3],
    ['SIGTERM', 4],
    ['SIGHUP', 3],
    ['SIGHUP', 4],
  ] as const)('%s leaves a release that Helm %i can continue', async ([signal, major], context) => {
    const release = await testRelease(context, major);
    const upgrade = await upgradeBlockedAtGate(release);
    if (signal === 'SIGHUP')
      for (const stream of [upgrade.child.stdout, upgrade.child.stderr]) stream.destroy();
    upgrade.signal(signal);

    await expectExit(1, upgrade.ended);
    expect(await release.history()).toEqual(['deployed', 'failed']);
    await expect(release.api(leasePath)).rejects.toThrow(/not found/);
    await expectExit(0, release.upgrade(...second, ...gateAt(2)));
  });
});

describe.concurrent('rights', () => {
  test('without those to a Lease, it warns, goes by age, and still knows its own Helm', async (context) => {
    const release = await testRelease(context, 3);
    const user = await grant(release, ['secrets', 'configmaps', 'jobs']);
    await killHelmAtGate(release, ['install', 'web', release.chart, ...gateAt(1)]);

    expect((await expectExit(3, release.recover(user))).stderr).toMatch(/warning: going on without a Lease/);
    await release.api('batch/v1:jobs/gate', { method: 'DELETE', query: { propagationPolicy: 'Background' } });
    const upgrade = release.startUpgrade(user, '--stale-after=1s', ...gateAt(2));
    await release.atGate();
    await expectExit(3, release.recover());
    process.kill(release.helmPid(), 'SIGKILL');

    await expectExit(0, upgrade.ended);
    expect(await release.history()).toEqual(['failed', 'failed', 'deployed']);
  });

  test('without those to the records, each command names the right', async (context) => {
    const release = await testRelease(context, 3);
    const user = await grant(release, ['configmaps', 'leases']);

    for (const args of [['upgrade', 'web', release.chart], ['recover', 'web'], ['releases']]) {
      const { stderr } = await expectExit(1, release.belay([...args, user]));
      expect(stderr).toMatch(
        /^error: .*cannot list resource "secrets".*get the right to list and change them\.\n$/,
      );
    }
  });

  test.for(helmMajors)('without those to an object, Helm %i is run once', async (major, context) => {
    const release = await testRelease(context, major);
    const user = await grant(release, ['secrets', 'configmaps', 'leases']);

    const { stderr } = await expectExit(1, release.upgrade(user, ...first));
    expect(stderr).toMatch(/cannot get resource "persistentvolumeclaims".*Grant the right/);
    expect(release.calls().filter((call) => call.includes(' upgrade '))).toHaveLength(1);
  });
});

test('a Belay that is cut off from the server pauses its Helm, which writes nothing once another has taken over', async (context) => {
  const release = await testRelease(context, 3);
  await release.deploy(...first);
  let isCutOff = false;
  const proxy = await proxyForTest(inject('kubeconfig'), {
    // Helm's own requests pass, as they would the moment that the network is back.
    beforeRequest: async ({ headers }) =>
      isCutOff && !headers['user-agent']?.startsWith('Helm') ? 'drop' : undefined,
  });
  const isolated = release.startUpgrade(...second, ...gateAt(2), `--kubeconfig=${proxy.kubeconfig}`);
  await release.atGate();
  isCutOff = true;
  await isolated.waitForLog(/Helm is paused/);

  await release.openGate();
  await expectExit(0, release.upgrade(...second, '--set=message=v3'));
  isCutOff = false;
  expect((await expectExit(1, isolated.ended)).stderr).toContain('Lease');
  expect(await release.history()).toEqual(['superseded', 'failed', 'deployed']);
  expect(await release.message()).toBe('v3');
});

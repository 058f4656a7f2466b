import { readdirSync } from 'node:fs';
import { describe, expect, inject, test } from 'vitest';
import { helmMajors } from '../../harness/helm.ts';
import { startRelay } from '../../harness/relay.fixture.ts';
import { gateAt } from './chart.fixture.ts';
import { grant } from './rights.fixture.ts';
import { eventually, expectExit, isRunning, leasePath, openSite, type Site } from './site.fixture.ts';
import { cutOff, first, second } from './stuck.fixture.ts';

async function upgradeHeldUp(site: Site) {
  await site.deploy(...first);
  const upgrade = site.startUpgrade(...second, ...gateAt(2));
  await site.atGate();
  return upgrade;
}

const untilEnded = (pid: number) => eventually(async () => expect(await isRunning(pid)).toBe(false));

describe.concurrent('a Belay that stops', () => {
  test.for(helmMajors)(
    'killed, it takes Helm %i and its files along, and a rerun finishes',
    async (major, context) => {
      const site = await openSite(context, major);
      const upgrade = await upgradeHeldUp(site);
      const claims = await site.claims();
      expect(readdirSync(site.path('tmp'))).not.toEqual([]);

      upgrade.signal('SIGKILL');
      await untilEnded(site.helmPid());
      await eventually(() => expect(readdirSync(site.path('tmp'))).toEqual([]));

      await expectExit(0, site.upgrade(...second, ...gateAt(2)));
      expect(await site.history()).toEqual(['superseded', 'failed', 'deployed']);
      expect(await site.claims()).toEqual(claims);
    },
  );

  test('when Helm is killed with it, the pending revision is known to be dead', async (context) => {
    const site = await openSite(context, 4);
    const upgrade = await upgradeHeldUp(site);
    upgrade.signal('SIGSTOP');
    process.kill(site.helmPid(), 'SIGKILL');
    upgrade.signal('SIGKILL');
    expect(await site.history()).toEqual(['deployed', 'pending-upgrade']);

    await expectExit(0, site.recover());
    expect(await site.history()).toEqual(['deployed', 'failed']);
  });

  test('killed in a rollback, which carries no mark, it is still known to be dead', async (context) => {
    const site = await openSite(context, 3);
    await site.deploy(...gateAt(1, 'post-rollback'));
    await expectExit(1, site.upgrade('--set-json=claims=["Invalid"]'));
    const recovery = site.startBelay(['recover', 'web', '--rollback']);
    await site.atGate();
    recovery.signal('SIGKILL');
    await untilEnded(site.helmPid());
    expect(await site.history()).toEqual(['deployed', 'failed', 'pending-rollback']);

    await expectExit(0, site.recover('--rollback', '--no-hooks'));
    expect(await site.history()).toEqual(['superseded', 'failed', 'failed', 'deployed']);
    await expect(site.api(leasePath)).rejects.toThrow(/not found/);
  });

  test('frozen, it loses its Helm before another takes over, and then gives way', async (context) => {
    const site = await openSite(context, 3);
    const frozen = await upgradeHeldUp(site);
    const helm = site.helmPid();
    frozen.signal('SIGSTOP');

    await expectExit(0, site.upgrade(...second, '--set=message=v3'));
    expect(await isRunning(helm)).toBe(false);
    frozen.signal('SIGCONT');
    expect((await expectExit(1, frozen.ended)).stderr).toContain('Lease');
    expect(await site.history()).toEqual(['superseded', 'failed', 'deployed']);
    expect(await site.message()).toBe('v3');
  });

  test('a taken Lease ends Helm, and nothing more is written', async (context) => {
    const site = await openSite(context, 4);
    const upgrade = await upgradeHeldUp(site);
    await site.patch(leasePath, { spec: { holderIdentity: 'someone-else' } });

    expect((await expectExit(1, upgrade.ended)).stderr).toContain('someone-else took over the Lease');
    expect(await isRunning(site.helmPid())).toBe(false);
    expect(await site.history()).toEqual(['deployed', 'pending-upgrade']);
    expect((await site.api(leasePath)).spec.holderIdentity).toBe('someone-else');
  });

  test.for([
    ['SIGINT', 3],
    ['SIGTERM', 4],
    ['SIGHUP', 3],
    ['SIGHUP', 4],
  ] as const)('%s leaves a release that Helm %i can continue', async ([signal, major], context) => {
    const site = await openSite(context, major);
    const upgrade = await upgradeHeldUp(site);
    if (signal === 'SIGHUP')
      for (const stream of [upgrade.child.stdout, upgrade.child.stderr]) stream.destroy();
    upgrade.signal(signal);

    await expectExit(1, upgrade.ended);
    expect(await site.history()).toEqual(['deployed', 'failed']);
    await expect(site.api(leasePath)).rejects.toThrow(/not found/);
    await expectExit(0, site.upgrade(...second, ...gateAt(2)));
  });
});

describe.concurrent('rights', () => {
  test('without those to a Lease, it warns, goes by age, and still knows its own Helm', async (context) => {
    const site = await openSite(context, 3);
    const user = await grant(site, ['secrets', 'configmaps', 'jobs']);
    await cutOff(site, ['install', 'web', site.chart, ...gateAt(1)]);

    expect((await expectExit(3, site.recover(user))).stderr).toMatch(/warning: going on without a Lease/);
    await site.api('batch/v1:jobs/gate', { method: 'DELETE', query: { propagationPolicy: 'Background' } });
    const upgrade = site.startUpgrade(user, '--stale-after=1s', ...gateAt(2));
    await site.atGate();
    await expectExit(3, site.recover());
    process.kill(site.helmPid(), 'SIGKILL');

    await expectExit(0, upgrade.ended);
    expect(await site.history()).toEqual(['failed', 'failed', 'deployed']);
  });

  test('without those to the records, each command names the right', async (context) => {
    const site = await openSite(context, 3);
    const user = await grant(site, ['configmaps', 'leases']);

    for (const args of [['upgrade', 'web', site.chart], ['recover', 'web'], ['releases']]) {
      const { stderr } = await expectExit(1, site.belay([...args, user]));
      expect(stderr).toMatch(
        /^error: .*cannot list resource "secrets".*get the right to list and change them\.\n$/,
      );
    }
  });

  test.for(helmMajors)('without those to an object, Helm %i is run once', async (major, context) => {
    const site = await openSite(context, major);
    const user = await grant(site, ['secrets', 'configmaps', 'leases']);

    const { stderr } = await expectExit(1, site.upgrade(user, ...first));
    expect(stderr).toMatch(/cannot get resource "persistentvolumeclaims".*Grant the right/);
    expect(site.calls().filter((call) => call.includes(' upgrade '))).toHaveLength(1);
  });
});

test('a Belay that is cut off from the server pauses its Helm, which writes nothing once another has taken over', async (context) => {
  const site = await openSite(context, 3);
  await site.deploy(...first);
  let isCutOff = false;
  const relay = await startRelay(inject('kubeconfig'), {
    // Helm's own requests pass, as they would the moment that the network is back.
    beforeRequest: async ({ headers }) =>
      isCutOff && !headers['user-agent']?.startsWith('Helm') ? 'drop' : undefined,
  });
  const isolated = site.startUpgrade(...second, ...gateAt(2), `--kubeconfig=${relay}`);
  await site.atGate();
  isCutOff = true;
  await isolated.says(/Helm is paused/);

  await site.openGate();
  await expectExit(0, site.upgrade(...second, '--set=message=v3'));
  isCutOff = false;
  expect((await expectExit(1, isolated.ended)).stderr).toContain('Lease');
  expect(await site.history()).toEqual(['superseded', 'failed', 'deployed']);
  expect(await site.message()).toBe('v3');
});

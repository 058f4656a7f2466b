import { readFileSync, statSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { helmMajors } from '../../harness/helm.ts';
import { gateAt } from './chart.fixture.ts';
import { expectExit, leasePath, openSite } from './site.fixture.ts';
import { cutOff, first, getStuck, second } from './stuck.fixture.ts';

describe.concurrent.for(helmMajors)('Helm %i', (major) => {
  test.for([
    ['pending-install', 'secret'],
    ['failed-install', 'secret'],
    ['pending-upgrade', 'secret'],
    ['pending-upgrade', 'configmap'],
    ['pending-rollback', 'secret'],
  ] as const)('upgrade gets past %s in %ss, and keeps every claim', async ([state, driver], context) => {
    const site = await openSite(context, major, { driver });
    const stuck = await getStuck(site, state);
    const claims = await site.claims();

    const flags = state === 'failed-install' ? [] : ['--stale-after=0s'];
    const { json } = await expectExit(0, site.upgrade(...second, '--set=message=v3', ...flags, '-o', 'json'));

    expect(json()).toMatchObject({ revision: stuck.length + 1, status: 'deployed', attempts: 1 });
    const history = await site.history();
    expect(history.filter((status) => status !== 'failed' && status !== 'superseded')).toEqual(['deployed']);
    expect(await site.message()).toBe('v3');
    expect(claims).toHaveProperty('data');
    expect(await site.claims()).toMatchObject(claims);
    await expect(site.api(leasePath)).rejects.toThrow(/not found/);
  });

  test('an uninstall that was cut off asks what was meant, and can be revived', async (context) => {
    const site = await openSite(context, major);
    await getStuck(site, 'uninstalling');
    const claims = await site.claims();

    for (const run of [() => site.recover('--stale-after=0s'), () => site.upgrade('--stale-after=0s')]) {
      const { stderr } = await expectExit(1, run());
      expect(stderr).toMatch(/helm uninstall web --no-hooks -n helm-.*belay recover web --revive -n helm-/);
    }
    expect(await site.history()).toEqual(['uninstalling']);

    await expectExit(0, site.recover('--revive', '--stale-after=0s'));
    await site.deploy(...first, '--set=message=v2');
    expect(await site.message()).toBe('v2');
    expect(await site.claims()).toEqual(claims);
  });

  test('recover changes only the status, after a private backup that its own command restores', async (context) => {
    const site = await openSite(context, major);
    await getStuck(site, 'pending-upgrade');
    await site.rewrite(2, (body) => Object.assign(body, { future: { kept: [1, null, ''] } }));
    await site.patch(site.recordPath(2), {
      metadata: { annotations: { team: 'a' } },
      data: { more: 'eA==' },
    });
    const before = await site.record(2);

    const rehearsal = await expectExit(0, site.recover('--stale-after=0s', '--dry-run'));
    expect(rehearsal.stdout).toContain('would mark revision 2 failed');
    expect(await site.record(2)).toEqual(before);

    const { json } = await expectExit(0, site.recover('--stale-after=0s', '-o', 'json'));
    const { body, stored } = await site.record(2);
    const info = { ...before.body.info, status: 'failed', description: expect.stringContaining('Belay') };
    expect(body).toEqual({ ...before.body, info });
    expect(stored.metadata.labels).toEqual({ ...before.stored.metadata.labels, status: 'failed' });
    expect(stored).toMatchObject({ metadata: { annotations: { team: 'a' } }, data: { more: 'eA==' } });
    expect(site.calls()).toEqual([]);

    const [backup] = json().backups;
    expect([backup, dirname(backup)].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o700]);
    const [, command = ''] = /^# To restore: (.*)$/m.exec(readFileSync(backup, 'utf8')) ?? [];
    const env = { PATH: dirname(inject('kubectl')) + delimiter + process.env.PATH };
    await expectExit(0, site.launch('sh', ['-c', command], { env }).ended);
    const restored = await site.record(2);
    expect(restored.stored.data).toEqual(before.stored.data);
    expect(restored.stored.metadata.labels).toEqual(before.stored.metadata.labels);
  });
});

describe.concurrent('another writer', () => {
  test.for(helmMajors)(
    'a live Helm %i is left alone, and upgrade goes on when it ends',
    async (major, context) => {
      const site = await openSite(context, major);
      const helm = site.startHelm(['install', 'web', site.chart, ...first, ...gateAt(1)]);
      await site.atGate();
      const before = await site.record(1);

      const refused = await expectExit(3, site.recover());
      expect(refused.stderr).toMatch(/pending-install.*may still be running.*--stale-after 0s/);
      const impatient = await expectExit(3, site.upgrade(...second, '--deadline=1s'));
      expect(impatient.stderr).toContain('may still be running');
      const patient = site.startUpgrade(...second);
      await patient.says(/waiting: revision 1 is pending-install/);
      expect(await site.record(1)).toEqual(before);

      await site.openGate();
      await expectExit(0, helm.ended);
      await expectExit(0, patient.ended);
      expect(await site.history()).toEqual(['superseded', 'deployed']);
      expect(await site.message()).toBe('v2');
    },
  );

  test('a live uninstall is left alone, even of a revision that Belay wrote', async (context) => {
    const site = await openSite(context, 3);
    await expectExit(0, site.upgrade(...gateAt(1, 'pre-delete')));
    site.startHelm(['uninstall', 'web']);
    await site.atGate();

    await expectExit(3, site.recover('--revive'));
    expect(await site.history()).toEqual(['uninstalling']);
  });

  test('a stale revision is kept while its hook has a pod, unless that test is skipped', async (context) => {
    const site = await openSite(context, 3);
    await getStuck(site, 'pending-install');
    await site.runGate();

    const { stderr } = await expectExit(3, site.recover('--stale-after=1ms'));
    expect(stderr).toContain('its hook Job gate is still running');
    await expectExit(0, site.recover('--stale-after=0s'));
    expect(await site.history()).toEqual(['failed']);
    await expectExit(0, site.upgrade());
  });

  test.for(helmMajors)(
    'a hook that outlives a cancelled Helm %i is not replaced halfway',
    async (major, context) => {
      const site = await openSite(context, major);
      await site.deploy();
      await cutOff(site, ['upgrade', 'web', site.chart, ...gateAt(2)], 'SIGTERM');
      await site.runGate();

      const upgrade = site.startUpgrade();
      await upgrade.says(/waiting: revision 2 is failed, and its hook Job gate is still running/);
      await site.openGate();
      await expectExit(0, upgrade.ended);
    },
  );

  test('two Belays take turns, and 0s does not override a live one', async (context) => {
    const site = await openSite(context, 4);
    const earlier = site.startUpgrade(...first, ...gateAt(1));
    await site.atGate();
    const later = site.startUpgrade(...second, '--stale-after=0s');
    await later.says(/waiting: another Belay/);
    const { stderr } = await expectExit(3, site.recover('--stale-after=0s'));
    expect(stderr).toContain('another Belay');
    expect(await site.history()).toEqual(['pending-install']);

    await site.openGate();
    await expectExit(0, earlier.ended);
    await expectExit(0, later.ended);
    expect(await site.history()).toEqual(['superseded', 'deployed']);
    expect(await site.message()).toBe('v2');
  });
});

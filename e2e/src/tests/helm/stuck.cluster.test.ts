import { readFileSync, statSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { expectExit } from '../../harness/assertions.fixture.ts';
import { helmMajors } from '../../harness/helm.ts';
import { gateAt } from './chart.fixture.ts';
import { leasePath, testRelease } from './release.fixture.ts';
import { first, killHelmAtGate, makeStuck, second } from './stuck.fixture.ts';

describe.concurrent.for(helmMajors)('Helm %i', (major) => {
  test.for([
    ['pending-install', 'secret'],
    ['failed-install', 'secret'],
    ['pending-upgrade', 'secret'],
    ['pending-upgrade', 'configmap'],
    ['pending-rollback', 'secret'],
  ] as const)('upgrade gets past %s in %ss, and keeps every claim', async ([state, driver], context) => {
    const release = await testRelease(context, major, { driver });
    const stuck = await makeStuck(release, state);
    const claims = await release.claims();

    const flags = state === 'failed-install' ? [] : ['--stale-after=0s'];
    const { json } = await expectExit(
      0,
      release.upgrade(...second, '--set=message=v3', ...flags, '-o', 'json'),
    );

    expect(json()).toMatchObject({ revision: stuck.length + 1, status: 'deployed', attempts: 1 });
    const history = await release.history();
    expect(history.filter((status) => status !== 'failed' && status !== 'superseded')).toEqual(['deployed']);
    expect(await release.message()).toBe('v3');
    expect(claims).toHaveProperty('data');
    expect(await release.claims()).toMatchObject(claims);
    await expect(release.api(leasePath)).rejects.toThrow(/not found/);
  });

  test('an uninstall that was cut off asks what was meant, and can be revived', async (context) => {
    const release = await testRelease(context, major);
    await makeStuck(release, 'uninstalling');
    const claims = await release.claims();

    for (const run of [
      () => release.recover('--stale-after=0s'),
      () => release.upgrade('--stale-after=0s'),
    ]) {
      const { stderr } = await expectExit(1, run());
      expect(stderr).toMatch(/helm uninstall web --no-hooks -n helm-.*belay recover web --revive -n helm-/);
    }
    expect(await release.history()).toEqual(['uninstalling']);

    await expectExit(0, release.recover('--revive', '--stale-after=0s'));
    await release.deploy(...first, '--set=message=v2');
    expect(await release.message()).toBe('v2');
    expect(await release.claims()).toEqual(claims);
  });

  test('recover changes only the status, after a private backup that its own command restores', async (context) => {
    const release = await testRelease(context, major);
    await makeStuck(release, 'pending-upgrade');
    await release.rewrite(2, (body) => Object.assign(body, { future: { kept: [1, null, ''] } }));
    await release.patch(release.recordPath(2), {
      metadata: { annotations: { team: 'a' } },
      data: { more: 'eA==' },
    });
    const before = await release.record(2);

    const dryRun = await expectExit(0, release.recover('--stale-after=0s', '--dry-run'));
    expect(dryRun.stdout).toContain('would mark revision 2 failed');
    expect(await release.record(2)).toEqual(before);

    const { json } = await expectExit(0, release.recover('--stale-after=0s', '-o', 'json'));
    const { body, stored } = await release.record(2);
    const info = { ...before.body.info, status: 'failed', description: expect.stringContaining('Belay') };
    expect(body).toEqual({ ...before.body, info });
    expect(stored.metadata.labels).toEqual({ ...before.stored.metadata.labels, status: 'failed' });
    expect(stored).toMatchObject({ metadata: { annotations: { team: 'a' } }, data: { more: 'eA==' } });
    expect(release.calls()).toEqual([]);

    const [backup] = json().backups;
    expect([backup, dirname(backup)].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o700]);
    const [, command = ''] = /^# To restore: (.*)$/m.exec(readFileSync(backup, 'utf8')) ?? [];
    const env = { PATH: dirname(inject('kubectl')) + delimiter + process.env.PATH };
    await expectExit(0, release.launch('sh', ['-c', command], { env }).ended);
    const restored = await release.record(2);
    expect(restored.stored.data).toEqual(before.stored.data);
    expect(restored.stored.metadata.labels).toEqual(before.stored.metadata.labels);
  });
});

describe.concurrent('another writer', () => {
  test.for(helmMajors)(
    'a live Helm %i is left alone, and upgrade goes on when it ends',
    async (major, context) => {
      const release = await testRelease(context, major);
      const helm = release.startHelm(['install', 'web', release.chart, ...first, ...gateAt(1)]);
      await release.atGate();
      const before = await release.record(1);

      const refused = await expectExit(3, release.recover());
      expect(refused.stderr).toMatch(/pending-install.*may still be running.*--stale-after 0s/);
      const impatient = await expectExit(3, release.upgrade(...second, '--deadline=1s'));
      expect(impatient.stderr).toContain('may still be running');
      const patient = release.startUpgrade(...second);
      await patient.waitForLog(/waiting: revision 1 is pending-install/);
      expect(await release.record(1)).toEqual(before);

      await release.openGate();
      await expectExit(0, helm.ended);
      await expectExit(0, patient.ended);
      expect(await release.history()).toEqual(['superseded', 'deployed']);
      expect(await release.message()).toBe('v2');
    },
  );

  test('a live uninstall is left alone, even of a revision that Belay wrote', async (context) => {
    const release = await testRelease(context, 3);
    await expectExit(0, release.upgrade(...gateAt(1, 'pre-delete')));
    release.startHelm(['uninstall', 'web']);
    await release.atGate();

    await expectExit(3, release.recover('--revive'));
    expect(await release.history()).toEqual(['uninstalling']);
  });

  test('a stale revision is kept while its hook has a pod, unless that test is skipped', async (context) => {
    const release = await testRelease(context, 3);
    await makeStuck(release, 'pending-install');
    await release.runGate();

    const { stderr } = await expectExit(3, release.recover('--stale-after=1ms'));
    expect(stderr).toContain('its hook Job gate is still running');
    await expectExit(0, release.recover('--stale-after=0s'));
    expect(await release.history()).toEqual(['failed']);
    await expectExit(0, release.upgrade());
  });

  test.for(helmMajors)(
    'a hook that outlives a cancelled Helm %i is not replaced halfway',
    async (major, context) => {
      const release = await testRelease(context, major);
      await release.deploy();
      await killHelmAtGate(release, ['upgrade', 'web', release.chart, ...gateAt(2)], 'SIGTERM');
      await release.runGate();

      const upgrade = release.startUpgrade();
      await upgrade.waitForLog(/waiting: revision 2 is failed, and its hook Job gate is still running/);
      await release.openGate();
      await expectExit(0, upgrade.ended);
    },
  );

  test('two Belays take turns, and 0s does not override a live one', async (context) => {
    const release = await testRelease(context, 4);
    const earlier = release.startUpgrade(...first, ...gateAt(1));
    await release.atGate();
    const later = release.startUpgrade(...second, '--stale-after=0s');
    await later.waitForLog(/waiting: another Belay/);
    const { stderr } = await expectExit(3, release.recover('--stale-after=0s'));
    expect(stderr).toContain('another Belay');
    expect(await release.history()).toEqual(['pending-install']);

    await release.openGate();
    await expectExit(0, earlier.ended);
    await expectExit(0, later.ended);
    expect(await release.history()).toEqual(['superseded', 'deployed']);
    expect(await release.message()).toBe('v2');
  });
});

import { describe, expect, test } from 'vitest';
import { helmMajors } from '../../harness/helm.ts';
import { gateAt, invalidService, withObjects } from './chart.fixture.ts';
import { expectExit, openSite } from './site.fixture.ts';
import { cutOff, first, getStuck, second } from './stuck.fixture.ts';

describe.concurrent.for(helmMajors)('Helm %i', (major) => {
  test('--recovery rollback turns a dead upgrade into a rollback and then an upgrade', async (context) => {
    const site = await openSite(context, major);
    await site.deploy(...first);
    await cutOff(site, ['upgrade', 'web', site.chart, ...first, '--set=message=dead', ...gateAt(2)]);
    const claims = await site.claims();

    await expectExit(2, site.upgrade('--set', 'broken', '--recovery=rollback', '--stale-after=0s'));
    expect(await site.history()).toEqual(['deployed', 'pending-upgrade']);

    await expectExit(
      0,
      site.upgrade(...second, '--description', '-new', '--recovery=rollback', '--stale-after=0s'),
    );

    expect(await site.history()).toEqual(['superseded', 'failed', 'superseded', 'deployed']);
    expect((await site.record(3)).body).toMatchObject({
      info: { description: 'Rollback to 1' },
      config: { message: 'v1' },
    });
    expect(await site.message()).toBe('v2');
    expect(await site.claims()).toMatchObject(claims);
  });

  test('a permanent error stops after one revision, and --atomic then goes back by number', async (context) => {
    const site = await openSite(context, major);
    await site.deploy('--set=message=v1');
    const doomed = ['--set=message=v2', withObjects(invalidService)];

    const { stderr } = await expectExit(1, site.upgrade(...doomed));
    expect(stderr).toMatch(
      /spec\.ports\[0\]\.port.*must be between 1 and 65535.*Trying again would not help/,
    );
    expect(await site.history()).toEqual(['deployed', 'failed']);
    expect(await site.message()).toBe('v2');

    // Each gets the other version's word.
    const undone = await expectExit(
      1,
      site.upgrade(...doomed, major === 4 ? '--atomic' : '--rollback-on-failure'),
    );
    expect(undone.stderr).toContain('it was rolled back to revision 1');
    expect(await site.history()).toEqual(['superseded', 'failed', 'failed', 'deployed']);
    expect(await site.message()).toBe('v1');
  });
});

describe.concurrent('losing nothing', () => {
  test('a first install that fails under --atomic stays failed, and keeps its claim', async (context) => {
    const site = await openSite(context, 3);
    const { stderr } = await expectExit(1, site.upgrade(...first, withObjects(invalidService), '--atomic'));

    expect(stderr).toContain('Belay never uninstalls');
    expect(await site.history()).toEqual(['failed']);
    expect(await site.claims()).toHaveProperty('data');
  });

  test('a rollback that would delete a claim is refused, until it is allowed', async (context) => {
    const site = await openSite(context, 4);
    const stuck = await getStuck(site, 'pending-upgrade');
    const claims = await site.claims();

    const refusal = /would delete PersistentVolumeClaim more\b.*--allow-data-loss/;
    expect((await expectExit(1, site.recover('--rollback', '--stale-after=0s'))).stderr).toMatch(refusal);
    expect((await expectExit(1, site.upgrade('--recovery=rollback', '--stale-after=0s'))).stderr).toMatch(
      refusal,
    );
    expect(await site.history()).toEqual(stuck);
    expect(await site.claims()).toEqual(claims);

    await expectExit(0, site.recover('--rollback', '--stale-after=0s', '--allow-data-loss'));
    expect(await site.message()).toBe('v1');
    expect(await site.claims()).toEqual({ data: claims.data });
  });
});

import { describe, expect, test } from 'vitest';
import { expectExit } from '../../harness/assertions.fixture.ts';
import { helmMajors } from '../../harness/helm.ts';
import { gateAt, invalidService, withObjects } from './chart.fixture.ts';
import { testRelease } from './release.fixture.ts';
import { first, killHelmAtGate, makeStuck, second } from './stuck.fixture.ts';

describe.concurrent.for(helmMajors)('Helm %i', (major) => {
  test('--recovery rollback turns a dead upgrade into a rollback and then an upgrade', async (context) => {
    const release = await testRelease(context, major);
    await release.deploy(...first);
    await killHelmAtGate(release, [
      'upgrade',
      'web',
      release.chart,
      ...first,
      '--set=message=dead',
      ...gateAt(2),
    ]);
    const claims = await release.claims();

    await expectExit(2, release.upgrade('--set', 'broken', '--recovery=rollback', '--stale-after=0s'));
    expect(await release.history()).toEqual(['deployed', 'pending-upgrade']);

    await expectExit(
      0,
      release.upgrade(...second, '--description', '-new', '--recovery=rollback', '--stale-after=0s'),
    );

    expect(await release.history()).toEqual(['superseded', 'failed', 'superseded', 'deployed']);
    expect((await release.record(3)).body).toMatchObject({
      info: { description: 'Rollback to 1' },
      config: { message: 'v1' },
    });
    expect(await release.message()).toBe('v2');
    expect(await release.claims()).toMatchObject(claims);
  });

  test('a permanent error stops after one revision, and --atomic then goes back by number', async (context) => {
    const release = await testRelease(context, major);
    await release.deploy('--set=message=v1');
    const failing = ['--set=message=v2', withObjects(invalidService)];

    const { stderr } = await expectExit(1, release.upgrade(...failing));
    expect(stderr).toMatch(
      /spec\.ports\[0\]\.port.*must be between 1 and 65535.*Trying again would not help/,
    );
    expect(await release.history()).toEqual(['deployed', 'failed']);
    expect(await release.message()).toBe('v2');

    // Each Helm gets the other version's name for the flag.
    const undone = await expectExit(
      1,
      release.upgrade(...failing, major === 4 ? '--atomic' : '--rollback-on-failure'),
    );
    expect(undone.stderr).toContain('it was rolled back to revision 1');
    expect(await release.history()).toEqual(['superseded', 'failed', 'failed', 'deployed']);
    expect(await release.message()).toBe('v1');
  });
});

describe.concurrent('losing nothing', () => {
  test('a first install that fails under --atomic stays failed, and keeps its claim', async (context) => {
    const release = await testRelease(context, 3);
    const { stderr } = await expectExit(
      1,
      release.upgrade(...first, withObjects(invalidService), '--atomic'),
    );

    expect(stderr).toContain('Belay never uninstalls');
    expect(await release.history()).toEqual(['failed']);
    expect(await release.claims()).toHaveProperty('data');
  });

  test('a rollback that would delete a claim is refused, until it is allowed', async (context) => {
    const release = await testRelease(context, 4);
    const stuck = await makeStuck(release, 'pending-upgrade');
    const claims = await release.claims();

    const refusal = /would delete PersistentVolumeClaim more\b.*--allow-data-loss/;
    expect((await expectExit(1, release.recover('--rollback', '--stale-after=0s'))).stderr).toMatch(refusal);
    expect((await expectExit(1, release.upgrade('--recovery=rollback', '--stale-after=0s'))).stderr).toMatch(
      refusal,
    );
    expect(await release.history()).toEqual(stuck);
    expect(await release.claims()).toEqual(claims);

    await expectExit(0, release.recover('--rollback', '--stale-after=0s', '--allow-data-loss'));
    expect(await release.message()).toBe('v1');
    expect(await release.claims()).toEqual({ data: claims.data });
  });
});

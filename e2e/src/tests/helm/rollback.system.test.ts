import { describe, expect, test } from 'vitest';
import { proxyForTest } from '../../harness/api-proxy.fixture.ts';
import { eventually, expectExit } from '../../harness/assertions.fixture.ts';
import { helmMajors } from '../../harness/helm.ts';
import { gateAt, withObjects, writeChart } from './chart.fixture.ts';
import { configMap, defineRopes, failingHook } from './objects.fixture.ts';
import { isRunning, leasePath, testRelease, type TestRelease } from './release.fixture.ts';
import { first, second } from './stuck.fixture.ts';

const rollback = (release: TestRelease, ...flags: string[]) => release.belay(['rollback', 'web', ...flags]);
const good = withObjects(configMap('settings', {}, { a: '1' }));
const bad = withObjects(configMap('settings', {}, { a: '2', b: '2' }), configMap('extra'));

async function configMapsOf(release: TestRelease) {
  const items: { metadata: { name: string }; data?: object }[] = (await release.api('configmaps')).items;
  const own = items.filter(({ metadata }) => metadata.name !== 'kube-root-ca.crt');
  return Object.fromEntries(own.map(({ metadata, data }) => [metadata.name, data]));
}

describe.concurrent.each(helmMajors)('Helm %i', (major) => {
  test('a bad release ends as under helm rollback, and a second run does not go back to it', async (context) => {
    const [ours, theirs] = await Promise.all([testRelease(context, major), testRelease(context, major)]);
    for (const values of [good, bad]) await Promise.all([ours.deploy(values), theirs.deploy(values)]);
    const { stdout } = await expectExit(0, rollback(ours, '--dry-run'));
    expect(stdout).toMatch(
      /change ConfigMap settings.*- {2}b: "2".*remove ConfigMap extra.*back to revision 1;/s,
    );

    const flags = ['--wait', '--timeout', '30s', '--history-max', '3'];
    await theirs.helm('rollback', 'web', ...flags);
    expect((await expectExit(0, rollback(ours, ...flags, '-o', 'json'))).json()).toEqual({
      name: 'web',
      namespace: ours.namespace,
      action: 'rolled-back',
      target: 1,
      revision: 3,
      status: 'deployed',
      attempts: 1,
      cleared: [],
      backups: [],
      warnings: [],
    });
    expect((await expectExit(0, rollback(ours))).stdout).toContain('already rolled back to revision 1');
    const outcomeOf = async (release: TestRelease) => {
      const { manifest, config, info, apply_method } = (await release.record(3)).body;
      return [
        await release.history(),
        await configMapsOf(release),
        manifest,
        config,
        info.description,
        apply_method,
      ];
    };
    expect(await outcomeOf(ours)).toEqual(await outcomeOf(theirs));

    await ours.patch('configmaps/settings', { data: { a: null } });
    await expectExit(0, rollback(ours, '1'));
    expect(await configMapsOf(ours)).toEqual(await configMapsOf(theirs));
  });

  test("an edit by hand shows in a dry run, and another writer's field is not met halfway", async (context) => {
    const release = await testRelease(context, major);
    for (const values of [good, bad]) await release.deploy(values);
    await expectExit(0, rollback(release));
    await release.patch('configmaps/settings', { data: { a: 'edited' } });
    const force = major === 4 ? ['--force-conflicts'] : [];
    for (const flags of major === 4 ? [['--dry-run'], []] : []) {
      const { stderr } = await expectExit(1, rollback(release, ...flags));
      expect(stderr).toMatch(
        /another writer owns, in ConfigMap settings.*belay rollback web 1 .*--force-conflicts/s,
      );
    }
    expect(await release.history()).toHaveLength(3);
    const { stdout } = await expectExit(0, rollback(release, '--dry-run', ...force));
    expect(stdout).toMatch(/- {2}a: edited\n.*\+ {2}a: "1".*objects that differ: 1/s);
    await expectExit(0, rollback(release, ...force));
    expect((await configMapsOf(release)).settings).toEqual({ a: '1' });
  });

  test('killed before Helm has applied anything, it goes on to the same revision', async (context) => {
    const release = await testRelease(context, major);
    const { rope, path } = await defineRopes(release);
    const settings = (data: object) => configMap('settings', {}, data);
    await release.deploy(
      withObjects(settings({ a: '1' }), rope('r', { length: 1 })),
      ...gateAt(1, 'pre-rollback'),
    );
    const before = await configMapsOf(release);
    const worse = [settings({ a: '2', b: '2' }), configMap('extra'), rope('r', { length: 2, knot: true })];
    await release.deploy(withObjects(...worse));

    const killed = release.startBelay(['rollback', 'web']);
    await release.atGate();
    await expectExit(3, rollback(release, '--deadline=1s'));
    killed.signal('SIGKILL');
    await eventually(async () => expect(await isRunning(release.helmPid())).toBe(false));
    expect((await release.belay(['releases'])).stdout).toContain('finish the rollback: belay rollback web');

    const { json } = await expectExit(0, rollback(release, '--no-hooks', '-o', 'json'));
    expect(json()).toMatchObject({ target: 1, revision: 4, cleared: [3] });
    expect(await configMapsOf(release)).toEqual(before);
    expect((await release.api(`${path}/r`)).spec).toEqual({ length: 1 });
    await expect(release.api(leasePath)).rejects.toThrow(/not found/);
  });

  test('an outage in the middle is outlasted, and a generated password is kept', async (context) => {
    const release = await testRelease(context, major);
    const password = `{{ if .Values.password }}\napiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {key: {{ randAlphaNum 20 }}x1}\n{{ end }}`;
    writeChart(release.chart, '1.0.0', { 'templates/password.yaml': password });
    await release.deploy(good);
    const before = await configMapsOf(release);
    await release.deploy(bad, '--set=password=true');
    let awayUntil: number | undefined;
    const beforeRequest = ({
      method,
      url = '',
    }: {
      method?: string | undefined;
      url?: string | undefined;
    }) => {
      if (method === 'PATCH' && url.includes('/configmaps/settings') && !url.includes('dryRun'))
        awayUntil ??= Date.now() + 2000;
      return Date.now() < (awayUntil ?? 0) ? ('drop' as const) : undefined;
    };
    const { kubeconfig } = await proxyForTest(release.kubeconfig, { beforeRequest }, context);
    const { json } = await expectExit(0, rollback(release, '--kubeconfig', kubeconfig, '-o', 'json'));
    expect(json()).toMatchObject({ target: 1, attempts: 2 });
    expect(json().warnings).toEqual([expect.stringMatching(/^Secret db, .* is kept/)]);
    expect((await release.api('secrets/db')).metadata.annotations).not.toHaveProperty([
      'helm.sh/resource-policy',
    ]);
    expect(await configMapsOf(release)).toEqual(before);
  });
});

describe.concurrent('guards', () => {
  test('a claim is deleted only if that is allowed, even behind a failed revision', async (context) => {
    const release = await testRelease(context, 3);
    await release.deploy(...first);
    await release.deploy(...second);
    const claims = await release.claims();
    const refusal = /would delete PersistentVolumeClaim more.*--allow-data-loss/;
    expect((await expectExit(1, rollback(release))).stderr).toMatch(refusal);
    const stopsEarly = configMap('Not_A_Name', { 'helm.sh/hook': 'pre-upgrade' });
    await expectExit(1, release.upgrade(...first, withObjects(stopsEarly)));
    expect((await expectExit(1, rollback(release, '1', '--dry-run'))).stderr).toMatch(refusal);
    expect(await release.claims()).toEqual(claims);

    await expectExit(0, rollback(release, '1', '--allow-data-loss'));
    expect(await release.claims()).toEqual({ data: claims.data });
  });

  test('a revision that never worked is passed over, unless it is insisted on', async (context) => {
    const release = await testRelease(context, 4);
    await release.deploy('--set=message=v1');
    await expectExit(1, release.upgrade('--set=message=v2', withObjects(failingHook)));
    await release.deploy('--set=message=v3');
    expect((await expectExit(1, rollback(release, '2'))).stderr).toContain(
      'belay rollback web 2 --allow-failed',
    );
    expect((await expectExit(2, rollback(release, '9'))).stderr).toContain('no revision 9');
    await expectExit(0, rollback(release));
    expect(await release.message()).toBe('v1');
    await expectExit(0, rollback(release, '2', '--allow-failed'));
    expect(await release.message()).toBe('v2');

    await release.helm('uninstall', 'web', '--keep-history');
    await expectExit(0, rollback(release, '3'));
    expect(await release.message()).toBe('v3');
  });

  test('a check of a mistyped namespace fails, and a migration names an old record that is damaged', async (context) => {
    const release = await testRelease(context, 3);
    const typo = await expectExit(2, release.belay(['releases', '--check', '-n', 'no-such-namespace']));
    expect(typo.stderr).toContain('the namespace no-such-namespace does not exist');
    for (const values of [good, bad]) await release.deploy(values);
    await release.patch(release.recordPath(1), { data: { release: btoa('garbage') } });
    const { stderr } = await expectExit(0, release.belay(['recover', '--all', '--migrate-apis']));
    expect(stderr).toContain('the record of revision 1 cannot be decoded');
  });

  test('a dry run shows no Secret, not even one that the chart looked up', async (context) => {
    const release = await testRelease(context, 4);
    await release.create('secrets', {
      metadata: { name: 'outside' },
      stringData: { key: 'hunter2-outside' },
    });
    const secret = {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'db' },
      stringData: { key: 'hunter2-own' },
    };
    await release.deploy(withObjects(secret), '--set=message=hunter2-outside and hunter2-own');
    await release.deploy('--set=message=v2');
    const { stdout } = await expectExit(0, rollback(release, '--dry-run=server'));
    expect(stdout).toContain('add Secret db');
    expect(stdout).not.toContain('hunter2');
    expect(await release.history()).toEqual(['superseded', 'deployed']);
  });
});

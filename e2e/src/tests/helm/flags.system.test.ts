import { describe, expect, test } from 'vitest';
import { expectExit } from '../../harness/assertions.fixture.ts';
import { helmMajors } from '../../harness/helm.ts';
import { withObjects, writeChart } from './chart.fixture.ts';
import { testRelease } from './release.fixture.ts';
import { serveRepository } from './repository.fixture.ts';

describe.concurrent.for(helmMajors)('Helm %i', (major) => {
  test('takes the flags of both versions, and says which it ignores', async (context) => {
    const release = await testRelease(context, major);
    const flags =
      `--burst-limit 50 --qps 40 --cleanup-on-fail --color never --colour never --content-cache content
      --create-namespace --dependency-update --description mine --devel --disable-openapi-validation --enable-dns
      --force-conflicts --hide-notes --hide-secret --history-max 1 -i -l team=a --no-hooks -o table --recreate-pods
      --registry-config registry.json --repository-cache cache --repository-config repositories.yaml
      --render-subchart-notes --reset-values --server-side true --set a=1 --set-json b=[1] --set-literal c=x,y
      --set-string d=1 --skip-crds --skip-schema-validation --take-ownership --timeout 1m --wait=legacy
      --wait-for-jobs`.split(/\s+/);

    const { stderr } = await expectExit(0, release.upgrade(...flags));
    const ignored = major === 3 ? ['content-cache', 'force-conflicts', 'server-side'] : ['recreate-pods'];
    expect(stderr.match(/(?<=warning: --)[\w-]+/g)).toEqual([
      'cleanup-on-fail',
      'color',
      'colour',
      ...ignored,
    ]);
    const { body, stored } = await release.record(1);
    expect(body.config).toEqual({ a: 1, b: [1], c: 'x,y', d: '1' });
    expect(body.info.description).toBe('mine');
    expect(stored.metadata.labels.team).toBe('a');

    const force = major === 3 ? '--force-replace' : '--force';
    await expectExit(0, release.upgrade('--reuse-values', '--set=a=2', force));
    await expectExit(0, release.upgrade('--reset-then-reuse-values', '--history-max=2'));
    expect(await release.history()).toEqual(['superseded', 'deployed']);
    expect((await release.record(3)).body.config).toMatchObject({ a: 2, d: '1' });
  });

  test("--atomic gives a rollback only the flags that it takes, and undoes a workload that isn't ready", async (context) => {
    const release = await testRelease(context, major);
    await release.deploy('--set=message=v1');
    const labels = { app: 'web' };
    const deployment = {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'never-ready' },
      spec: {
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [{ name: 'main', image: 'none' }] } },
      },
    };
    const flags =
      '--atomic --timeout=4s --qps=40 --no-hooks --force-conflicts --wait-for-jobs -l a=b --skip-crds';

    const { stderr } = await expectExit(1, release.upgrade(withObjects(deployment), ...flags.split(' ')));
    expect(stderr).toContain('rolling back to revision 1, which deletes Deployment.apps never-ready');
    expect(await release.history()).toHaveLength(3);
    expect(await release.message()).toBe('v1');
  });

  test('fetches REPO/NAME at a version, a dependency, and an archive by address or path', async (context) => {
    const release = await testRelease(context, major);
    const { url, publish } = await serveRepository(context, release);
    for (const version of ['1.0.0', '1.1.0']) await publish(version);
    await release.helm('repo', 'add', 'store', url);
    const version = async (...args: string[]) => {
      await expectExit(0, release.belay(['upgrade', 'web', ...args]));
      return (await release.api('configmaps/web')).data.chart;
    };
    const dependencies = `dependencies: [{name: shop, version: 1.1.0, repository: '${url}'}]`;
    const parent = writeChart(release.path('parent'), `2.0.0\n${dependencies}`, {
      'templates/objects.yaml': '',
    });

    expect(await version('store/shop', '--version', '~1.0')).toBe('1.0.0');
    expect(await version(`${url}/shop-1.1.0.tgz`)).toBe('1.1.0');
    expect(await version('served/shop-1.0.0.tgz')).toBe('1.0.0');
    expect(await version(parent, '--dependency-update')).toBe('1.1.0');
  });
});

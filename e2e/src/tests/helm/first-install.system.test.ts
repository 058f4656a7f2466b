import { sleep } from '@belay/core';
import { describe, expect, test } from 'vitest';
import { expectExit } from '../../harness/assertions.fixture.ts';
import { helmMajors } from '../../harness/helm.ts';
import { gateAt, invalidService, withObjects, writeChart } from './chart.fixture.ts';
import { defineRopes, failingHook, workload } from './objects.fixture.ts';
import { testRelease, type TestRelease } from './release.fixture.ts';

const hook = (kind: string, name: string, annotations: string, body = '') => `---
apiVersion: v1
kind: ${kind}
metadata: {name: ${name}, annotations: {${annotations}}}
${body}
`;

const installOnly = `${hook('ConfigMap', 'seeded', 'helm.sh/hook: post-install, helm.sh/hook-weight: "9"')}
{{- if .Release.IsInstall }}
${hook('ConfigMap', 'first', '')}
{{- end }}`;

/** One password, in a hook, in a Secret of the manifest and in the notes. */
const password = `{{- $password := randAlphaNum 16 }}
${hook('Secret', 'once', 'helm.sh/hook: pre-install', 'data: {password: {{ b64enc $password }}}')}
${hook('Secret', 'address', '', 'stringData: {url: "db://app:{{ $password }}@{{ .Values.host | default "db" }}"}')}`;

async function passwords(release: TestRelease) {
  const [once, address] = await Promise.all(
    ['once', 'address'].map((name) => release.api(`secrets/${name}`)),
  );
  return [atob(once.data.password), atob(address.data.url)];
}

describe.concurrent.for(helmMajors)('Helm %i', (major) => {
  test('an install that is cut off ends as an install, with the password and the data of its first attempt', async (context) => {
    const release = await testRelease(context, major);
    const claim = 'spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}';
    writeChart(release.chart, '1.0.0', {
      'templates/install.yaml': installOnly,
      'templates/password.yaml': password,
      'templates/stays.yaml':
        hook('PersistentVolumeClaim', 'hooked', 'helm.sh/hook: pre-install', claim) +
        hook('ServiceAccount', 'stays', 'helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-failed'),
    });
    const upgrade = release.startUpgrade('--set=message=given,claims={data}', ...gateAt(1), '-o', 'json');
    await release.atGate();
    const before = [await passwords(release), await release.claims()];
    process.kill(release.helmPid(), 'SIGKILL');

    const { json, stdout, stderr } = await expectExit(0, upgrade.ended);
    expect(json()).toMatchObject({ action: 'installed', revision: 2, attempts: 2 });
    expect([await passwords(release), await release.claims()]).toEqual(before);
    for (const path of ['configmaps/seeded', 'configmaps/first', 'serviceaccounts/stays'])
      await release.api(path);
    expect(stdout + stderr + release.calls().join()).not.toContain((await passwords(release))[0]);
    expect((await release.record(2)).body).toMatchObject({
      config: { message: 'given' },
      chart: (await release.record(1)).body.chart,
      hooks: expect.arrayContaining([expect.objectContaining({ name: 'hooked' })]),
    });

    await release.deploy('--reuse-values');
    expect(await release.message()).toBe('given');
  });

  test('after a failed --atomic, the fixed command keeps the password, or names the Secret', async (context) => {
    const release = await testRelease(context, major);
    writeChart(release.chart, '1.0.0', {
      'templates/install.yaml': installOnly,
      'templates/password.yaml': password,
    });
    await expectExit(1, release.upgrade('--atomic', withObjects(invalidService)));
    const before = await passwords(release);

    const { stderr } = await expectExit(1, release.upgrade('--atomic', '--set=host=other'));
    expect(stderr).toMatch(
      /Secret address \(url\) and Secret once \(password\).*kubectl delete secret address/,
    );
    expect(await release.history()).toEqual(['failed']);

    await expectExit(0, release.upgrade('--atomic'));
    expect(await passwords(release)).toEqual(before);
    await release.api('configmaps/seeded');
  });

  test('a fixed install changes its custom resources before its hooks, and under --atomic replaces what cannot change', async (context) => {
    const release = await testRelease(context, major);
    const { rope, path } = await defineRopes(release);
    const objects = (edition: string) => {
      const labels = { edition };
      const { template } = workload('Deployment').spec;
      return [
        rope('main', { edition }),
        workload(
          'Deployment',
          {},
          { selector: { matchLabels: labels }, template: { ...template, metadata: { labels } } },
        ),
      ];
    };
    await expectExit(1, release.upgrade('--atomic', withObjects(...objects('old'), failingHook)));
    const plain = await expectExit(1, release.upgrade(withObjects(...objects('new'))));
    expect(plain.stderr).toContain('kubectl delete deployment web');

    const upgrade = release.startUpgrade('--atomic', withObjects(...objects('newer')), ...gateAt(4));
    await release.atGate();
    expect((await release.api(`${path}/main`)).spec).toEqual({ edition: 'newer' });
    await release.openGate();
    await expectExit(0, upgrade.ended);
    expect((await release.api('apps/v1:deployments/web')).spec.selector.matchLabels).toEqual({
      edition: 'newer',
    });
  });

  test('with no values given, those of the failed install are kept, as by Helm', async (context) => {
    const release = await testRelease(context, major);
    await expectExit(1, release.upgrade('--set=message=given', ...gateAt(1), '--timeout=1s'));
    await expectExit(
      0,
      release.upgrade('--server-side=auto', '--recreate-pods', '--history-max=1', '--force'),
    );
    expect(await release.message()).toBe('given');
  });
});

test.concurrent('a retry keeps the password of a Secret that an upgrade added', async (context) => {
  const release = await testRelease(context, 3);
  await release.deploy();
  writeChart(release.chart, '2.0.0', {
    'templates/login.yaml': hook(
      'Secret',
      'login',
      '',
      'stringData: {password: {{ randAscii 30 | toJson }}}',
    ),
  });
  const upgrade = release.startUpgrade(...gateAt(2));
  await release.atGate();
  const { data } = await release.api('secrets/login');
  process.kill(release.helmPid(), 'SIGKILL');

  await expectExit(0, upgrade.ended);
  expect((await release.api('secrets/login')).data).toEqual(data);
});

test.concurrent('a new install that was cut off after it superseded the uninstalled one is an install', async (context) => {
  const release = await testRelease(context, 4);
  writeChart(release.chart, '1.0.0', { 'templates/install.yaml': installOnly });
  await release.deploy();
  await release.helm('uninstall', 'web', '--keep-history');
  await release.rewrite(1, (body) =>
    Object.assign(body.info, { status: 'superseded', description: 'superseded by new release' }),
  );

  await expectExit(0, release.upgrade());
  await release.api('configmaps/first');
});

test.concurrent.for([
  { major: 3, labelled: false },
  { major: 4, labelled: true },
])(
  '--create-namespace treats a namespace that exists as Helm $major does',
  async ({ major, labelled }, context) => {
    const [plain, release] = await Promise.all([testRelease(context, major), testRelease(context, major)]);
    await plain.deploy('--create-namespace');
    await expectExit(0, release.upgrade('--create-namespace'));

    for (const { api, namespace } of [plain, release]) {
      const { labels } = (await api(`/api/v1/namespaces/${namespace}`)).metadata;
      expect(labels.name).toBe(labelled ? namespace : undefined);
    }
  },
);

test.concurrent('a hook that stays is passed over if the cut-off upgrade ran it, but not if it is older', async (context) => {
  const release = await testRelease(context, 3);
  await release.deploy();
  const once = hook(
    'ConfigMap',
    'once',
    'helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-failed, helm.sh/hook-weight: "-9"',
  );
  writeChart(release.chart, '2.0.0', { 'templates/once.yaml': once });
  const upgrade = release.startUpgrade(...gateAt(2));
  await release.atGate();
  const { metadata } = await release.api('configmaps/once');
  process.kill(release.helmPid(), 'SIGKILL');

  await expectExit(0, upgrade.ended);
  expect((await release.api('configmaps/once')).metadata.uid).toBe(metadata.uid);
  // Times of creation are in whole seconds.
  await sleep(1000);
  for (const _ of ['first', 'rerun'])
    expect((await expectExit(1, release.upgrade())).stderr).toContain('already exists');
});

import { sleep } from '@belay/core';
import { describe, expect, test } from 'vitest';
import { helmMajors } from '../../harness/helm.ts';
import { gateAt, invalidService, withObjects, writeChart } from './chart.fixture.ts';
import { defineRopes, failingHook, workload } from './objects.fixture.ts';
import { expectExit, openSite, type Site } from './site.fixture.ts';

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

async function passwords(site: Site) {
  const [once, address] = await Promise.all(['once', 'address'].map((name) => site.api(`secrets/${name}`)));
  return [atob(once.data.password), atob(address.data.url)];
}

describe.concurrent.for(helmMajors)('Helm %i', (major) => {
  test('an install that is cut off ends as an install, with the password and the data of its first attempt', async (context) => {
    const site = await openSite(context, major);
    const claim = 'spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}';
    writeChart(site.chart, '1.0.0', {
      'templates/install.yaml': installOnly,
      'templates/password.yaml': password,
      'templates/stays.yaml':
        hook('PersistentVolumeClaim', 'hooked', 'helm.sh/hook: pre-install', claim) +
        hook('ServiceAccount', 'stays', 'helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-failed'),
    });
    const upgrade = site.startUpgrade('--set=message=given,claims={data}', ...gateAt(1), '-o', 'json');
    await site.atGate();
    const before = [await passwords(site), await site.claims()];
    process.kill(site.helmPid(), 'SIGKILL');

    const { json, stdout, stderr } = await expectExit(0, upgrade.ended);
    expect(json()).toMatchObject({ action: 'installed', revision: 2, attempts: 2 });
    expect([await passwords(site), await site.claims()]).toEqual(before);
    for (const path of ['configmaps/seeded', 'configmaps/first', 'serviceaccounts/stays'])
      await site.api(path);
    expect(stdout + stderr + site.calls().join()).not.toContain((await passwords(site))[0]);
    expect((await site.record(2)).body).toMatchObject({
      config: { message: 'given' },
      chart: (await site.record(1)).body.chart,
      hooks: expect.arrayContaining([expect.objectContaining({ name: 'hooked' })]),
    });

    await site.deploy('--reuse-values');
    expect(await site.message()).toBe('given');
  });

  test('after a failed --atomic, the mended command keeps the password, or names the Secret', async (context) => {
    const site = await openSite(context, major);
    writeChart(site.chart, '1.0.0', {
      'templates/install.yaml': installOnly,
      'templates/password.yaml': password,
    });
    await expectExit(1, site.upgrade('--atomic', withObjects(invalidService)));
    const before = await passwords(site);

    const { stderr } = await expectExit(1, site.upgrade('--atomic', '--set=host=other'));
    expect(stderr).toMatch(
      /Secret address \(url\) and Secret once \(password\).*kubectl delete secret address/,
    );
    expect(await site.history()).toEqual(['failed']);

    await expectExit(0, site.upgrade('--atomic'));
    expect(await passwords(site)).toEqual(before);
    await site.api('configmaps/seeded');
  });

  test('a mended install changes its custom resources before its hooks, and under --atomic replaces what cannot change', async (context) => {
    const site = await openSite(context, major);
    const { rope, path } = await defineRopes(site);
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
    await expectExit(1, site.upgrade('--atomic', withObjects(...objects('old'), failingHook)));
    const plain = await expectExit(1, site.upgrade(withObjects(...objects('new'))));
    expect(plain.stderr).toContain('kubectl delete deployment web');

    const upgrade = site.startUpgrade('--atomic', withObjects(...objects('newer')), ...gateAt(4));
    await site.atGate();
    expect((await site.api(`${path}/main`)).spec).toEqual({ edition: 'newer' });
    await site.openGate();
    await expectExit(0, upgrade.ended);
    expect((await site.api('apps/v1:deployments/web')).spec.selector.matchLabels).toEqual({
      edition: 'newer',
    });
  });

  test('with no values given, those of the failed install are kept, as by Helm', async (context) => {
    const site = await openSite(context, major);
    await expectExit(1, site.upgrade('--set=message=given', ...gateAt(1), '--timeout=1s'));
    await expectExit(0, site.upgrade('--server-side=auto', '--recreate-pods', '--history-max=1', '--force'));
    expect(await site.message()).toBe('given');
  });
});

test.concurrent('a retry keeps the password of a Secret that an upgrade added', async (context) => {
  const site = await openSite(context, 3);
  await site.deploy();
  writeChart(site.chart, '2.0.0', {
    'templates/login.yaml': hook(
      'Secret',
      'login',
      '',
      'stringData: {password: {{ randAscii 30 | toJson }}}',
    ),
  });
  const upgrade = site.startUpgrade(...gateAt(2));
  await site.atGate();
  const { data } = await site.api('secrets/login');
  process.kill(site.helmPid(), 'SIGKILL');

  await expectExit(0, upgrade.ended);
  expect((await site.api('secrets/login')).data).toEqual(data);
});

test.concurrent('a new install that was cut off after it superseded the uninstalled one is an install', async (context) => {
  const site = await openSite(context, 4);
  writeChart(site.chart, '1.0.0', { 'templates/install.yaml': installOnly });
  await site.deploy();
  await site.helm('uninstall', 'web', '--keep-history');
  await site.rewrite(1, (body) =>
    Object.assign(body.info, { status: 'superseded', description: 'superseded by new release' }),
  );

  await expectExit(0, site.upgrade());
  await site.api('configmaps/first');
});

test.concurrent.for([
  { major: 3, labelled: false },
  { major: 4, labelled: true },
])(
  '--create-namespace treats a namespace that exists as Helm $major does',
  async ({ major, labelled }, context) => {
    const [plain, site] = await Promise.all([openSite(context, major), openSite(context, major)]);
    await plain.deploy('--create-namespace');
    await expectExit(0, site.upgrade('--create-namespace'));

    for (const { api, namespace } of [plain, site]) {
      const { labels } = (await api(`/api/v1/namespaces/${namespace}`)).metadata;
      expect(labels.name).toBe(labelled ? namespace : undefined);
    }
  },
);

test.concurrent('a hook that stays is passed over if the cut-off upgrade ran it, but not if it is older', async (context) => {
  const site = await openSite(context, 3);
  await site.deploy();
  const once = hook(
    'ConfigMap',
    'once',
    'helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-failed, helm.sh/hook-weight: "-9"',
  );
  writeChart(site.chart, '2.0.0', { 'templates/once.yaml': once });
  const upgrade = site.startUpgrade(...gateAt(2));
  await site.atGate();
  const { metadata } = await site.api('configmaps/once');
  process.kill(site.helmPid(), 'SIGKILL');

  await expectExit(0, upgrade.ended);
  expect((await site.api('configmaps/once')).metadata.uid).toBe(metadata.uid);
  // Times of creation are in whole seconds.
  await sleep(1000);
  for (const _ of ['first', 'rerun'])
    expect((await expectExit(1, site.upgrade())).stderr).toContain('already exists');
});

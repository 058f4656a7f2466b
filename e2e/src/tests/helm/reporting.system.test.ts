import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { expectExit } from '../../harness/assertions.fixture.ts';
import { helmMajors } from '../../harness/helm.ts';
import { withObjects, writeChart } from './chart.fixture.ts';
import { configMap, ropeKind } from './objects.fixture.ts';
import { testRelease } from './release.fixture.ts';
import { makeStuck } from './stuck.fixture.ts';

describe.concurrent.for(helmMajors)('Helm %i', (major) => {
  test("a dry run shows hooks and CRDs, and fails with Helm's reason", async (context) => {
    const release = await testRelease(context, major);
    const { crd, rope } = ropeKind(release.namespace);
    writeChart(release.chart, '1.0.0', { 'crds/rope.json': JSON.stringify(crd) });
    const hook = withObjects(configMap('seed', { 'helm.sh/hook': 'pre-install' }));
    const changes = async (...flags: string[]) =>
      (await expectExit(0, release.upgrade('--dry-run', '-o', 'json', ...flags))).json().changes;
    const crdName = `CustomResourceDefinition.apiextensions.k8s.io ${crd.metadata.name}`;

    expect(await changes(hook)).toEqual([
      { object: 'ConfigMap web', action: 'add' },
      { object: 'ConfigMap seed', action: 'add', hook: 'pre-install' },
      { object: crdName, action: 'add' },
    ]);
    const early = await expectExit(1, release.upgrade('--dry-run', withObjects(rope('a'))));
    expect(early.stderr).toMatch(/no matches for kind "Rope".*crds\//);

    await release.deploy('--skip-crds');
    expect(await changes()).toEqual([{ object: crdName, action: 'ignore' }]);
    await release.create('configmaps', configMap('taken'));
    const taken = await expectExit(1, release.upgrade('--dry-run', withObjects(configMap('taken'))));
    expect(taken.stderr).toMatch(/ConfigMap "taken" in namespace .* invalid ownership metadata/);
    expect(await release.history()).toEqual(['deployed']);
  });

  test('an error names the object and the field, whatever words the values hold', async (context) => {
    const release = await testRelease(context, major);
    const service = {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'ingress-controller' },
      spec: { type: 'hunter2', ports: [{ port: 80 }] },
    };
    const { stderr } = await expectExit(
      1,
      release.upgrade(withObjects(service), '--set=words={ingress,controller,spec,type,invalid}'),
    );
    expect(stderr).toContain(
      'Service "ingress-controller" is invalid: spec.type: Unsupported value: "(hidden)"',
    );
  });

  test.for([1_200_000, 4_000_000])(
    'a record with a file of %i bytes is refused with its name',
    async (size, context) => {
      const release = await testRelease(context, major);
      writeChart(release.chart, '1.0.0', {
        'docs/video.txt': randomBytes((size * 3) / 4).toString('base64'),
      });
      expect((await expectExit(1, release.upgrade())).stderr).toMatch(
        /1 MiB.* are docs\/video.txt \(\d+ KiB\).*\.helmignore/,
      );
    },
  );
});

test.concurrent('a dry run of a locked release fails as someone else may be at work', async (context) => {
  const release = await testRelease(context, 3);
  await makeStuck(release, 'pending-upgrade');
  expect((await expectExit(3, release.upgrade('--dry-run'))).stderr).toMatch(
    /another operation.*belay recover web/,
  );
});

test.concurrent('notes show on request, and JSON holds the warnings', async (context) => {
  const release = await testRelease(context, 4);
  writeChart(release.chart, '1.0.0', { 'templates/NOTES.txt': 'Open\n  {{ .Values.message }}' });
  expect((await expectExit(0, release.upgrade('--show-notes'))).stdout).toContain('Open\n  default\n');

  const warnings = [expect.stringContaining('--debug is ignored')];
  const upgraded = await expectExit(0, release.upgrade('--show-notes', '--debug', '-o', 'json'));
  expect(upgraded.json()).toMatchObject({ notes: 'Open\n  default', warnings });
  const failed = await expectExit(2, release.upgrade('--set=broken', '--debug', '-o', 'json'));
  expect(failed.json()).toMatchObject({ error: { code: 'InvalidValues' }, warnings });
});

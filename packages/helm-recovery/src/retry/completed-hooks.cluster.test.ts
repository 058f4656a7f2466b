import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { HelmCluster } from '../cluster/helm-cluster.ts';
import { prepareUpgrade } from '../inputs/prepare.ts';
import { upgradeRelease } from '../reconcile/upgrade.ts';

const template = `apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {"{{ .Values.key }}": a}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: once
  annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-failed}
data: {version: "{{ .Values.hook }}"}
`;

test('a retry warns of a leftover hook only if it does not skip that hook', async ({ onTestFinished }) => {
  const chart = mkdtempSync(join(tmpdir(), 'belay-test-'));
  onTestFinished(() => rmSync(chart, { recursive: true, force: true }));
  mkdirSync(join(chart, 'templates'));
  writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: web\nversion: 1.0.0\n');
  writeFileSync(join(chart, 'templates', 'all.yaml'), template);
  writeFileSync(join(chart, '.helmignore'), '.home/\n');
  const env = { PATH: inject('helm')[3], HOME: join(chart, '.home') };
  await using cluster = await HelmCluster.open({
    kubeconfig: inject('kubeconfig'),
    namespace: `hooks-${Date.now()}`,
    env,
  });
  const upgrade = async (key: string, hook: string) => {
    const request = { name: 'web', chart, values: [{ key, hook }], helmArgs: ['--create-namespace'] };
    const warnings: string[] = [];
    const outcome = await upgradeRelease(await prepareUpgrade(cluster, request), {
      onWarning: (warning) => warnings.push(warning),
    }).then(
      ({ action }) => action,
      ({ code }) => code,
    );
    return [outcome, ...warnings.filter((warning) => warning.includes('left over'))];
  };

  expect(await upgrade('good', 'first')).toEqual(['installed']);
  expect(await upgrade('not valid', 'first')).toEqual(['HelmFailed']);
  expect(await upgrade('good', 'first')).toEqual(['upgraded']);
  expect(await upgrade('good', 'second')).toEqual(['HelmFailed']);
  expect(await upgrade('good', 'second')).toEqual(['HelmFailed', expect.stringContaining('ConfigMap once')]);
});

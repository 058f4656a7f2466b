import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HelmCluster } from '@belay/helm-recovery';
import { expect, inject, onTestFinished, test } from 'vitest';
import { pem, planWith } from '../pki.fixture.ts';
import { prepareRotation } from './prepare.ts';

test('a rotation that another has overtaken since its checks is Busy, and changes nothing', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'belay-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'ca.crt'), pem('old'));
  writeFileSync(join(folder, 'ca.key'), pem('old.key'));
  const files = () =>
    ['ca.crt', 'ca.key', '.belay/plan.rotation.json'].map((file) => readFileSync(join(folder, file), 'utf8'));

  await using cluster = await HelmCluster.open({ kubeconfig: inject('kubeconfig') });
  const plan = { ...planWith(), certificates: [], components: [] };
  const options = {
    planFile: join(folder, 'plan'),
    request: { kind: 'replace', authority: 'ca' },
    onProgress() {},
    onWarning() {},
    reject: () => new Error('the plan is invalid'),
  } as const;
  await using slow = await prepareRotation(cluster, plan, options);
  await using quick = await prepareRotation(cluster, plan, options);
  await quick.run();
  const before = files();
  await expect(slow.run()).rejects.toMatchObject({ code: 'Busy' });
  expect(files()).toEqual(before);
});

import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { kubeconfig, newTask } from './cluster.fixture.ts';
import { envOf, run, temporaryFolder } from './program.fixture.ts';

/** A task that creates a ConfigMap. The executor ignores KUBECONFIG, so its credentials come through HOME. */
async function creating(fields: object) {
  const manifest = '{apiVersion: v1, kind: ConfigMap, metadata: {generateName: made-}, data: {state: new}}';
  const { task, stored } = await newTask({
    kind: 'resource',
    action: 'create',
    manifest,
    outputs: [],
    ...fields,
  });
  const home = await temporaryFolder();
  await mkdir(join(home, '.kube'));
  await symlink(kubeconfig, join(home, '.kube', 'config'));
  const elsewhere = join(home, 'elsewhere');
  await writeFile(elsewhere, 'not a kubeconfig');
  return { env: { ...envOf(task), HOME: home, KUBECONFIG: elsewhere }, stored };
}

test('a step that succeeds exits 0, and reports its outputs in both places', async () => {
  const { env, stored } = await creating({ outputs: [{ name: 'state', jsonPath: '{.data.state}' }] });
  const { code, message } = await run('execute', env);
  const report = { phase: 'Succeeded', outputs: { parameters: [{ name: 'state', value: 'new' }] } };
  expect([code, JSON.parse(message), await stored()]).toMatchObject([0, report, report]);
});

test('a step that fails exits 64, and reports why', async () => {
  const { env, stored } = await creating({
    successCondition: 'data.state == done',
    failureCondition: 'data.state == new',
  });
  const { code, message } = await run('execute', env);
  const report = { phase: 'Failed', message: expect.stringContaining('data.state') };
  expect([code, JSON.parse(message), await stored()]).toMatchObject([64, report, report]);
});

test('a wait that is interrupted exits 143, and reports that its action is done', async () => {
  const { env, stored } = await creating({ successCondition: 'data.state == done' });
  const stop = new AbortController();
  const running = run('execute', env, stop.signal);
  await expect.poll(stored, { timeout: 60_000 }).toMatchObject({ phase: 'Running' });
  stop.abort();
  const { code, message } = await running;
  expect([code, JSON.parse(message), await stored()]).toMatchObject([
    143,
    { phase: 'Running' },
    { phase: 'Running' },
  ]);
});

import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { KubeClient, loadAccess } from '@belay/kube';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { logMissingRights } from './rights.ts';

const kubeconfig = inject('kubeconfig');
const kubectl = (line: string) =>
  promisify(execFile)(inject('kubectl'), ['--kubeconfig', kubeconfig, ...line.split(' ')]);

async function warningsFor(user: string | undefined, namespace: string | undefined) {
  const client = new KubeClient({ ...(await loadAccess({ kubeconfig })), impersonate: { user } });
  onTestFinished(() => client.close());
  const warn = vi.fn();
  await logMissingRights(client, Object({ warn }), namespace, new AbortController().signal);
  return warn.mock.calls.map(([{ missing }]) => missing);
}

test('each missing right is named, and one for a single object or namespace does not stand for all', async () => {
  const name = `rights-${randomUUID().slice(0, 8)}`;
  await kubectl(`create namespace ${name}`);
  await kubectl(`create role pods -n ${name} --resource pods --verb get,list,watch,create`);
  await kubectl(`create role one -n ${name} --resource pods --verb delete --resource-name one`);
  for (const role of ['one', 'pods'])
    await kubectl(`create rolebinding ${role} -n ${name} --role ${role} --user ${name}`);
  await expect
    .poll(() => warningsFor(name, name), { timeout: 60_000 })
    .toEqual([expect.arrayContaining(['pods: patch, delete', 'events: create'])]);
  expect(await warningsFor(name, undefined)).toEqual([
    expect.arrayContaining(['pods: get, list, watch, create, patch, delete']),
  ]);
});

test('an administrator gets no warning', async () => {
  expect(await warningsFor(undefined, undefined)).toEqual([]);
});

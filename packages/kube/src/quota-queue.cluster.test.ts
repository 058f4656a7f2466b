import { randomUUID } from 'node:crypto';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { loadAccess } from './auth/kubeconfig.ts';
import { KubeClient } from './client.ts';

const access = await loadAccess({ kubeconfig: inject('kubeconfig') });

/** A namespace with room for no Service, and 20 creations that wait for it. */
async function fullNamespace(impersonate?: { user: string }) {
  const [admin, client] = [new KubeClient(access), new KubeClient({ ...access, impersonate })];
  onTestFinished(() => [admin, client].forEach((each) => each.close()));
  const namespace = `quota-${randomUUID().slice(0, 8)}`;
  const of = async (kind: string) => ({ resource: await admin.discovery.resolveKind('v1', kind), namespace });
  const [quotas, services] = [await of('ResourceQuota'), await of('Service')];
  await admin.create({ resource: (await of('Namespace')).resource }, { metadata: { name: namespace } });
  await admin.create(quotas, { metadata: { name: 'few' }, spec: { hard: { services: '0' } } });
  const quota = { ...quotas, name: 'few' };
  await vi.waitFor(async () => expect(await admin.get(quota)).toHaveProperty('status.used'), {
    timeout: 60_000,
  });

  const [tries, messages, cancel] = [Array(20).fill(0), new Set<string>(), new AbortController()];
  const hangs: boolean[] = [];
  const created = tries.map((_, index) => {
    const create = () => {
      tries[index]++;
      if (hangs.shift()) return new Promise(() => {});
      return admin.create(services, { metadata: { name: `s${index}` }, spec: { clusterIP: 'None' } });
    };
    return client.quotas.run(create, {
      namespace,
      signal: cancel.signal,
      onWaiting: (text) => messages.add(text),
    });
  });
  await vi.waitFor(() => expect(Math.max(...tries)).toBeGreaterThan(3), { timeout: 60_000 });
  const allow = (count: number) => admin.patch(quota, 'merge', { spec: { hard: { services: `${count}` } } });
  return { tries, messages, created, cancel, allow, hangs };
}

test.for([
  ['may watch the quota', undefined],
  ['may not read it', { user: 'nobody' }],
] as const)(
  'only the first waiter asks again, and all go on once there is room, for one who %s',
  async ([, as]) => {
    const { tries, messages, created, allow } = await fullNamespace(as);
    expect(tries.filter((count) => count > 1)).toHaveLength(1);
    expect([...messages][0]).toMatch(/^waiting for quota: .*exceeded quota: few/);
    await allow(20);
    expect(await Promise.all(created)).toHaveLength(20);
  },
);

test('waiters can be cancelled anywhere in the line', async () => {
  const { created, cancel } = await fullNamespace();
  cancel.abort(new Error('cancelled'));
  const reasons = await Promise.all(created.map((each) => each.catch(({ message }) => message)));
  expect(new Set(reasons)).toEqual(new Set(['cancelled']));
});

test('the line moves on past a first waiter whose try hangs', async () => {
  const { created, allow, hangs } = await fullNamespace();
  let done = 0;
  for (const each of created) void each.then(() => done++);
  hangs.push(true);
  await allow(20);
  await vi.waitFor(() => expect(done).toBe(19), { timeout: 60_000 });
});

import { expect, test } from 'vitest';
import { servedNamespace } from './served.fixture.ts';

test("Argo's CLI keeps the limits of semaphores in a ConfigMap", async (context) => {
  const ns = await servedNamespace(context);
  const sync = (line: string) => ns.argo(`sync ${line} --type configmap --cm-name limits`);
  const keys = ['a', 'b', 'c', 'd'];
  const created = await Promise.all(
    keys.map((key) => ns.call('POST sync/{ns}', { body: { cmName: 'limits', key, limit: 1 } })),
  );
  expect(created.map(({ status }) => status)).toEqual([200, 200, 200, 200]);
  expect((await sync('create e --limit 5')).stdout).toContain('Limit: 5');
  expect((await sync('create e --limit 6')).stderr).toContain('already exists');
  expect((await sync('update a --limit 2')).stdout).toContain('Limit: 2');
  expect((await sync('update z --limit 2')).stderr).toContain('key z not found');
  expect((await sync('get a')).stdout).toContain('Limit: 2');
  expect((await sync('delete b')).status).toBe(0);
  expect((await ns.find('ConfigMap', 'limits')).data).toEqual({ a: '2', c: '1', d: '1', e: '5' });
  expect((await ns.argo('sync get a --type database')).stderr).toContain('only in ConfigMaps');
  expect((await ns.call('PUT sync/{ns}/a', { body: { cmName: 'limits', limit: 0 } })).body.message).toContain(
    'greater than zero',
  );
});

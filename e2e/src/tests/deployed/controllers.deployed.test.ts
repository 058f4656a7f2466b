import { basename, join } from 'node:path';
import { test } from 'vitest';
import { uniqueName } from '../../harness/belay.fixture.ts';
import { root } from '../../harness/paths.ts';
import {
  executorRule,
  helm,
  kubectl,
  polling,
  restrictedNamespace,
  withRunnerAccount,
  workflow,
} from './namespace.fixture.ts';

const logOf = (release: string) =>
  kubectl(`logs --namespace=belay --tail=-1 -l app.kubernetes.io/instance=${release}`);

test.concurrent('only the controller with its instance id runs a workflow that applies a Namespace', async ({
  expect,
}) => {
  const ns = await restrictedNamespace('instance', [executorRule]);
  const { namespace } = ns;
  await kubectl(`create clusterrole ${namespace} --verb=get,list,watch,create,patch --resource=namespaces`);
  await kubectl(
    `create clusterrolebinding ${namespace} --clusterrole=${namespace} --serviceaccount=${namespace}:runner`,
  );
  const made = uniqueName('made');
  const manifest = JSON.stringify({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: made } });
  const apply = {
    name: 'apply',
    resource: { action: 'apply', successCondition: 'status.phase == Active', manifest },
  };
  const submit = (instance: string) =>
    ns.submit(workflow([apply], { instance, retryStrategy: { limit: 2 } }));
  // The second has a controller, but that watches another namespace.
  const unclaimed = [await submit('nobody'), await submit('Team.A')];
  const name = await submit('pods');

  await ns.succeeded(name);
  expect(await kubectl(`get namespace/${made} -o jsonpath={.status.phase}`)).toBe('Active');
  expect(await logOf('pods')).toContain(namespace);
  for (const other of ['belay', 'team']) expect(await logOf(other)).not.toContain(namespace);
  for (const other of unclaimed) expect(await ns.get(`workflow/${other}`)).not.toHaveProperty('status');
});

test.concurrent('a namespaced controller works with Roles alone, and follows its settings', async ({
  expect,
}) => {
  const ns = await withRunnerAccount('team', [
    { apiGroups: [''], resources: ['serviceaccounts'], verbs: ['get'] },
  ]);
  const look = { name: 'look', resource: { action: 'get', flags: ['serviceaccount', 'runner'] } };
  const edition = async () => {
    const finished = await ns.succeeded(await ns.submit(workflow([look], { instance: 'Team.A' })));
    return finished.metadata.labels.edition;
  };
  expect(await edition()).toBe('first');
  expect((await ns.get('pods')).items).toEqual([]);
  expect(
    await kubectl('get clusterroles,clusterrolebindings -o name -l app.kubernetes.io/instance=team'),
  ).toBe('');

  const change = '--set=settings.workflowDefaults.metadata.labels.edition=second';
  await helm(4, [
    'upgrade',
    'team',
    join(root, 'apps/controller/chart'),
    '--namespace=belay',
    '--reuse-values',
    change,
  ]);
  await expect.poll(edition, polling).toBe('second');
  expect(await logOf('team')).not.toMatch(/forbidden/i);
});

test.concurrent('a standby is ready, and one replica leads', async ({ expect }) => {
  await kubectl(
    'wait pods --namespace=belay --for=condition=Ready --timeout=8m -l app.kubernetes.io/instance=belay',
  );
  const pods = await kubectl('get pods --namespace=belay -o name -l app.kubernetes.io/instance=belay');
  const leads = async (pod: string) => {
    const metrics = await kubectl(
      `get --raw=/api/v1/namespaces/belay/pods/${basename(pod)}:9090/proxy/metrics`,
    );
    return /^belay_leader (\d)/m.exec(metrics)?.[1];
  };
  const gauges = async () => (await Promise.all(pods.trim().split('\n').map(leads))).join();
  await expect.poll(gauges, polling).toMatch(/^(0,1|1,0)$/);
});

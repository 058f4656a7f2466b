import { listAt, parseJson, sleep, stringifyJson, textAt, type Json } from '@belay/core';
import { startController, type Controller } from '../harness/controller.ts';
import { databaseLogin, startPostgres, type Postgres } from '../harness/postgres.ts';
import { prepareWorkflowCluster, runToEnd, type WorkflowCluster } from '../harness/workflow-cluster.ts';
import { medians, type BenchmarkContext } from './measure.ts';
import { timeRatio, type Result } from './results.ts';
import { workflow } from './specs.ts';

const pageSize = 50;
const inNamespace = 'archived-workflows?namespace=default';
const pages = {
  'The first page of the archive': inNamespace,
  'A page from its middle': `${inNamespace}&listOptions.continue=MIDDLE`,
  'A page of all namespaces': 'archived-workflows?namespace=',
  'A page by a label that one in ten has': `${inNamespace}&listOptions.labelSelector=team=3`,
  'A page of live and archived workflows together': 'workflows/default?fields=',
};

export async function* archivePages({ sandbox }: BenchmarkContext): AsyncGenerator<Result> {
  using cluster = await prepareWorkflowCluster(sandbox.kubeconfig);
  await using postgres = await startPostgres();
  const { client, kubectl } = cluster;
  const secret = { metadata: { name: 'database' }, stringData: databaseLogin };
  await client.request({ method: 'POST', path: '/api/v1/namespaces/default/secrets', body: secret });
  await kubectl(
    'create clusterrolebinding reader --clusterrole=cluster-admin --serviceaccount=default:default',
  );
  const headers = { authorization: `Bearer ${(await kubectl('create token default')).trim()}` };
  const get = async ({ address }: Controller, path: string, limit: number): Promise<Json> => {
    const response = await fetch(`${address}/api/v1/${path}&listOptions.limit=${limit}`, { headers });
    const page = parseJson(await response.text());
    if (listAt(page, 'items').length === limit) return page;
    throw new Error(`${path} gave no full page: ${stringifyJson(page).slice(0, 200)}`);
  };
  const readerOf = async (controller: Controller, size: number): Promise<(path: string) => Promise<Json>> => {
    const half = await get(controller, `${inNamespace}&fields=items.metadata.name`, size / 2);
    return (path) =>
      get(controller, path.replace('MIDDLE', textAt(half, 'metadata', 'continue') ?? ''), pageSize);
  };

  await using large = await serveArchive(cluster, postgres, 100_000);
  await using small = await serveArchive(cluster, postgres, 1000);
  const [readLarge, readSmall] = [await readerOf(large, 100_000), await readerOf(small, 1000)];
  for (const [title, path] of Object.entries(pages)) {
    const [many = NaN, few = NaN] = await medians(
      51,
      () => readLarge(path),
      () => readSmall(path),
    );
    yield timeRatio(title, ['100,000 archived', many], ['1,000', few], { atMost: 2 });
  }
}

/** A controller with a database of its own, which holds copies of a workflow that really ran, a minute apart. */
async function serveArchive(cluster: WorkflowCluster, postgres: Postgres, size: number): Promise<Controller> {
  const name = `size${size}`;
  await postgres.query('postgres', `create database ${name}`);
  const persistence = stringifyJson({ archive: true, postgresql: postgres.settings(name) });
  const settings = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { persistence } };
  await cluster.client.create(cluster.configMaps, settings);
  const controller = await startController(cluster.kubeconfig, [
    '--no-leader-election',
    `--configmap=${name}`,
    `--instance-id=${name}`,
  ]);
  await runToEnd(
    cluster,
    workflow(name, { size: 3, labels: { 'workflows.argoproj.io/controller-instanceid': name } }),
  );
  while (!(await postgres.query(name, 'select 1 from argo_archived_workflows').catch(() => '')))
    await sleep(100);
  await postgres.query(
    name,
    `insert into argo_archived_workflows
       (clustername, instanceid, namespace, uid, name, phase, workflow, startedat, finishedat, creationtimestamp)
     select clustername, instanceid, namespace, md5(n::text), 'old-' || n, phase, workflow, at, at, at
     from argo_archived_workflows, generate_series(${size - 1}, 1, -1) n, lateral (select startedat - n * interval '1 minute' as at) times;
     insert into argo_archived_workflows_labels
     select clustername, md5(n::text), name, value from argo_archived_workflows_labels, generate_series(1, ${size - 1}) n
     union all select 'default', md5(n::text), 'team', (n % 10)::text from generate_series(1, ${size - 1}) n;
     vacuum analyze;`,
  );
  return controller;
}

import { afterAll, describe, test, type TestContext } from 'vitest';
import { until } from '../../harness/assertions.fixture.ts';
import { uniqueName } from '../../harness/belay.fixture.ts';
import { argo, nodeOf } from '../../harness/namespace.fixture.ts';
import { databaseLogin, startPostgres, type Postgres } from '../../harness/postgres.ts';
import { create, gate, pod, sequence } from '../../harness/specs.fixture.ts';
import { instanceLabel } from '../../harness/workflow-cluster.ts';
import { example, fieldsOf } from '../docs/page.fixture.ts';
import { servedNamespace } from '../server/served.fixture.ts';

const shared = await startPostgres();
afterAll(() => shared[Symbol.asyncDispose]());

const status = `${argo}/workflow-archiving-status`;
const expiring = { ttlStrategy: { secondsAfterCompletion: 0 } };
const quick = (more = {}) => sequence({ note: create('note-') }, more);
const namesIn = ({ body }) => body.items.map(({ metadata }) => metadata.name);

/** A namespace whose controller has the manual's setting, with an empty database. */
async function archivedNamespace(context: TestContext, more = {}, postgres: Postgres = shared) {
  const database = uniqueName('archive').replaceAll('-', '_');
  await postgres.query('postgres', `create database ${database}`);
  const { persistence: written } = fieldsOf(example('docs/archive.md', 'persistence:')).settings;
  const persistence = { ...written, postgresql: { ...postgres.settings(database), ssl: true }, ...more };
  const ns = await servedNamespace(context);
  await ns.make('Secret', 'database', {
    stringData: { ...databaseLogin, username: `${databaseLogin.username}\n` },
  });
  await ns.configure({ persistence });
  await ns.controller.waitForLog(/settings read again/);
  const labelled = (name: string, value: string) =>
    ns.when(name, ({ metadata }) => metadata.labels[status] === value);
  const gone = (name: string) => until(async () => !(await ns.find('Workflow', name)));
  return { ...ns, persistence, labelled, gone, sql: (text: string) => postgres.query(database, text) };
}

describe.concurrent('the archive', () => {
  test("keeps a workflow whole, for Argo's CLI to list, get, wait for, resubmit, retry and delete", async (context) => {
    const { expect } = context;
    const ns = await archivedNamespace(context);
    await ns.make('ConfigMap', 'door', { data: { state: 'broken' } });
    const annotations = { odd: 'a\u0000b \\u0000 \u{1f600}' };
    await ns.submit('job', sequence({ once: create('once-'), door: gate('door') }), {
      annotations,
      labels: { team: 'blue' },
    });
    await ns.submit('job-2', quick(expiring));
    await ns.gone('job-2');
    const live = await ns.labelled('job', 'Archived');
    expect((await ns.argo('list -o name')).stdout.trim().split('\n').toSorted()).toEqual(['job', 'job-2']);
    await ns.remove('Workflow', 'job');

    const { body } = await ns.call('workflows/{ns}/job');
    expect(body).toMatchObject({
      metadata: { uid: live.metadata.uid, annotations, labels: { [status]: 'Persisted' } },
    });
    expect([body.spec, body.status]).toEqual([live.spec, live.status]);
    expect(
      await ns.sql(
        `select to_char(startedat, 'YYYY-MM-DD"T"HH24:MI:SS"Z"') from argo_archived_workflows where name = 'job'`,
      ),
    ).toBe(live.status.startedAt);
    expect((await ns.argo('get job --no-color')).stdout).toMatch(/✔ once.*\n.*✖ door/);
    expect(await ns.argo('wait job')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('job Failed'),
    });
    expect((await ns.argo('archive list -l team=blue')).stdout).toMatch(
      /^NAMESPACE.*\n\S+ +job +Failed.*\n$/,
    );
    expect((await ns.argo('archive list-label-values -l team')).stdout).toBe('blue\n');
    expect((await ns.argo('archive list-label-keys')).stdout).toContain('team\n');

    await ns.setGate('door', 'open');
    const { uid } = live.metadata;
    expect(await ns.argo(`archive retry ${uid} --wait`)).toMatchObject({ status: 0 });
    const retried = await ns.labelled('job', 'Archived');
    expect(nodeOf(retried, 'once')).toEqual({ ...nodeOf(live, 'once'), children: expect.anything() });
    expect((await ns.call(`PUT archived-workflows/${uid}/retry`)).status).toBe(409);
    expect(await ns.argo(`archive resubmit ${uid} --wait`)).toMatchObject({ status: 0 });
    expect(await ns.argo(`archive delete ${uid}`)).toMatchObject({ status: 0 });
    expect((await ns.call(`archived-workflows/${uid}`)).status).toBe(404);
    expect((await ns.call('archived-workflows/?namespace={ns}&name=job')).body.status.phase).toBe(
      'Succeeded',
    );
    await ns.controller.shutDown();
  });

  test('replaces the copy of a workflow that is retried', async (context) => {
    const { expect } = context;
    const ns = await archivedNamespace(context);
    await ns.make('ConfigMap', 'door', { data: { state: 'broken' } });
    await ns.submit('job', sequence({ door: gate('door') }), { labels: { first: 'true' } });
    await ns.labelled('job', 'Archived');
    await ns.patch('Workflow', 'job', { metadata: { labels: { first: null } } });
    await ns.setGate('door', 'open');
    await ns.call('PUT workflows/{ns}/job/retry');
    await ns.labelled('job', 'Archived');
    const list = async (selector: string) =>
      namesIn(await ns.call(`archived-workflows?listOptions.labelSelector=${selector}`));
    expect([await list(`${argo}/phase=Succeeded`), await list('first')]).toEqual([['job'], []]);
  });

  test('in an outage, runs workflows and collects pods, but deletes no workflow until it is archived', async (context) => {
    const { expect } = context;
    await using postgres = await startPostgres();
    const ns = await archivedNamespace(
      context,
      { archiveLabelSelector: { matchExpressions: [{ key: 'skip', operator: 'DoesNotExist' }] } },
      postgres,
    );
    await ns.submit('before', quick(expiring));
    await ns.gone('before');
    await postgres.stop();
    await ns.configure({ persistence: ns.persistence, retentionPolicy: { failed: 0 } });

    const podGC = { strategy: 'OnWorkflowCompletion', deleteDelayDuration: '2s' };
    await ns.submit('expired', sequence({ pod }, { ...expiring, podGC }));
    await ns.report((await ns.podOf('expired', 'pod')).metadata.name, 0);
    await ns.run('surplus', {});
    const labels = { [instanceLabel]: ns.instanceId };
    const schedule = { schedules: ['@yearly'], successfulJobsHistoryLimit: 0, workflowSpec: quick() };
    await ns.make('CronWorkflow', 'yearly', { spec: schedule }, { labels });
    const body = { resourceKind: 'cwf', resourceName: 'yearly', submitOptions: { name: 'history' } };
    await ns.call('POST workflows/{ns}/submit', { body });
    const held = ['expired', 'history', 'surplus'];
    for (const name of held) await ns.labelled(name, 'Pending');
    await ns.submit('unwanted', quick(expiring), { labels: { skip: 'true' } });
    await ns.gone('unwanted');
    await until(async () => (await ns.names('Pod')).length === 0);

    const listed = await ns.call('workflows/{ns}');
    expect([namesIn(listed).toSorted(), listed.headers.get('warning')]).toEqual([
      held,
      expect.stringContaining('left out'),
    ]);
    for (const path of ['workflows/{ns}/before', 'archived-workflows'])
      expect(await ns.call(path)).toMatchObject({
        status: 503,
        body: { message: expect.stringContaining('cannot use the archive') },
      });

    await postgres.start();
    for (const name of held) await ns.gone(name);
    expect(namesIn(await ns.call('archived-workflows')).toSorted()).toEqual(['before', ...held]);
    expect(ns.controller.log()).toContain('cannot archive a workflow');
    expect(ns.controller.log()).not.toContain(databaseLogin.password);
  });

  test('lists the live workflows while the database hangs', async (context) => {
    const { expect } = context;
    const ns = await archivedNamespace(context);
    await ns.submit('job', {});
    await ns.labelled('job', 'Archived');
    const locked = ns.sql('begin; lock argo_archived_workflows; select pg_sleep(600)').catch(() => {});
    const sleeper = "from pg_stat_activity where wait_event = 'PgSleep'";
    await until(() => ns.sql(`select pid ${sleeper}`));
    const listed = await ns.call('workflows/{ns}');
    await ns.sql(`select pg_terminate_backend(pid) ${sleeper}`);
    await locked;
    expect([namesIn(listed), listed.headers.has('warning')]).toEqual([['job'], true]);
  });

  test('asks Kubernetes what each caller may do', async (context) => {
    const { expect } = context;
    const ns = await archivedNamespace(context);
    await ns.submit('job', {});
    const { uid } = (await ns.labelled('job', 'Archived')).metadata;
    await ns.remove('Workflow', 'job');
    const [nobody, reader] = [await ns.account(), await ns.account(['get', 'list'])];
    const allowed = {
      'workflows/{ns}/job': 200,
      'archived-workflows': 200,
      'archived-workflows?namespace=other': 403,
      'archived-workflows-label-keys': 200,
      'archived-workflows-label-values?listOptions.labelSelector=a': 200,
      [`archived-workflows/${uid}`]: 200,
      'archived-workflows/?namespace={ns}&name=job': 200,
      [`DELETE archived-workflows/${uid}`]: 403,
      [`PUT archived-workflows/${uid}/retry`]: 403,
      [`../../artifacts-by-uid/${uid}/node/file`]: 404,
      [`../../artifact-files/{ns}/archived-workflows/${uid}/node/outputs/file`]: 404,
    };
    for (const [request, ofReader] of Object.entries(allowed)) {
      const answers = await Promise.all(
        ['', 'not-a-token', nobody, reader].map((as) => ns.call(request, { as })),
      );
      expect(
        answers.map((answer) => answer.status),
        request,
      ).toEqual([401, 401, 403, ofReader]);
    }
    expect((await ns.call(`PUT archived-workflows/${uid}/resubmit`, { as: nobody })).status).toBe(403);
  });

  test.for(['Argo 4', 'Argo 3.5'])(
    'pages and filters the tables of %s, and applies archiveTTL',
    async (version, context) => {
      const { expect } = context;
      const ns = await archivedNamespace(context);
      await ns.call('archived-workflows');
      // They start in threes, at fractions of a second. Those numbered 0, 4 and 8 are another cluster's, instance's or namespace's.
      await ns.sql(`
      insert into argo_archived_workflows (clustername, instanceid, namespace, uid, name, phase, startedat, finishedat, creationtimestamp, workflow)
      select case n when 0 then 'other' else 'default' end, case n when 4 then '' else '${ns.instanceId}' end,
        case n when 8 then 'other' else '${ns.namespace}' end, n, name, 'Succeeded', at, at, at,
        json_build_object('metadata', json_build_object('name', name, 'uid', n::text), 'status', '{"nodes": {"a": {}}}'::json)
      from generate_series(0, 11) n, concat('old-', to_hex(n)) name,
        lateral (select (now() at time zone 'UTC')::date - interval '2 days' + n / 3 * interval '0.400001 seconds' as at) times;
      insert into argo_archived_workflows_labels select clustername, uid, 'size', uid from argo_archived_workflows where name < 'old-6';
      ${version === 'Argo 4' ? '' : 'alter table argo_archived_workflows drop creationtimestamp, alter workflow type json;'}`);
      await ns.configure({ persistence: { ...ns.persistence, skipMigration: true } });
      await ns.controller.waitForLog(/settings read again[^]*settings read again/);
      await ns.submit('live', quick());
      await ns.labelled('live', 'Archived');

      const all = ['live', ...'9ab67351'.split('').map((digit) => `old-${digit}`), 'old-2'];
      for (const route of ['archived-workflows', 'workflows/{ns}']) {
        for (const limit of [0, 1, 2, 4, 10]) {
          const names: string[] = [];
          for (let token = ''; token !== undefined;) {
            const page = await ns.call(`${route}?listOptions.limit=${limit}&listOptions.continue=${token}`);
            names.push(...namesIn(page));
            token = page.body.metadata.continue;
          }
          expect(names, `${route} by ${limit}`).toEqual(all);
        }
      }
      const filters = {
        'listOptions.labelSelector=size%20in%20(1,5)': ['old-5', 'old-1'],
        'listOptions.labelSelector=size>2': ['old-3', 'old-5'],
        'listOptions.labelSelector=size,size!=3,size<5': ['old-1', 'old-2'],
        'listOptions.fieldSelector=metadata.name=d-a&nameFilter=Contains': ['old-a'],
        'listOptions.fieldSelector=metadata.name=old_&nameFilter=Prefix': [],
        'listOptions.fieldSelector=metadata.name=%27%3B--&nameFilter=Prefix': [],
      };
      for (const [query, names] of Object.entries(filters))
        for (const route of ['archived-workflows', 'workflows/{ns}'])
          expect(namesIn(await ns.call(`${route}?${query}`)), query).toEqual(names);
      expect(namesIn(await ns.call('archived-workflows?namePrefix=old&nameFilter=Exact'))).toEqual([]);
      const counted = await ns.call(
        'archived-workflows?namePrefix=old&listOptions.limit=2&listOptions.fieldSelector=ext.showRemainingItemCount=true',
      );
      expect([counted.body.metadata.remainingItemCount, counted.body.items[0].status]).toEqual([7, {}]);

      await ns.configure({ persistence: { ...ns.persistence, archiveTTL: '1d' } });
      await ns.controller.waitForLog(/archived workflows expired/);
      expect(await ns.sql('select name from argo_archived_workflows order by name')).toBe(
        'live\nold-0\nold-4\nold-8',
      );
    },
  );

  test('names the cause when it cannot connect, and takes a fixed setting', async (context) => {
    const { expect } = context;
    const ns = await archivedNamespace(context);
    const answerWith = async (fields: object) => {
      await ns.configure({ persistence: { postgresql: { ...ns.persistence.postgresql, ...fields } } });
      return JSON.stringify((await ns.call('archived-workflows')).body);
    };
    for (const [fields, words] of [
      [{ sslMode: 'verify-full' }, 'self-signed certificate'],
      [{ passwordSecret: { name: 'database', key: 'username' } }, 'password authentication failed'],
      [{ passwordSecret: { name: 'database', key: 'absent' } }, "has no key 'absent'"],
      [{ database: 'absent' }, 'does not exist'],
      [{ sslMode: 'require' }, '"items":[]'],
    ] as const)
      await expect.poll(() => answerWith(fields), { timeout: 60_000 }).toContain(words);
  });
});

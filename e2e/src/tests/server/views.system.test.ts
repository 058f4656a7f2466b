// The dashboard's timeline, objects, CronWorkflows, locks and certificates, in Chromium.
import { checkWithinLimits } from '@belay/certificates/bounded-check';
import { HelmCluster } from '@belay/helm-recovery';
import { loadAccess } from '@belay/kube';
import { expect, test } from 'vitest';
import { belay, scratchFolder } from '../../harness/belay.fixture.ts';
import { argo, createNamespace, nodeOf } from '../../harness/namespace.fixture.ts';
import { pkiIn } from '../../harness/pki.fixture.ts';
import {
  configMap,
  create,
  fanOut,
  gate,
  pause,
  pod,
  resourceStep,
  sequence,
} from '../../harness/specs.fixture.ts';
import { instanceLabel } from '../../harness/workflow-cluster.ts';
import { expectText } from './page.fixture.ts';
import { cluster } from './served.fixture.ts';
import { finished, viewedNamespace } from './views.fixture.ts';

test('the timeline of 1,000 steps draws the rows in view, and finds the slow and the failed', async (context) => {
  const ns = await viewedNamespace(context);
  const shards = Array.from({ length: 998 }, (_, index) => {
    const start = 300 + Math.floor(index / 4) * 5;
    const span = [start, start + (index === 700 ? 900 : 40 + ((index * 37) % 200))] as const;
    return {
      name: `shard-${index}`,
      span,
      ...(index === 555 && { phase: 'Failed', message: 'OOMKilled (exit code 137)' }),
    };
  });
  await ns.submit(
    ...finished('reindex', [
      { name: 'snapshot', span: [0, 240] },
      { name: 'plan', span: [240, 300] },
      ...shards,
    ]),
  );
  const { page, follow, screenshot } = await ns.open('workflows', '/reindex?view=timeline');
  const timeline = page.getByLabel('Timeline');
  const rows = timeline.getByRole('button');
  await expectText(timeline, /1,000 steps in 34m 35s.*snapshot\s+4m 0s\s+plan\s+1m 0s\s+shard-0/s);
  expect(await rows.count()).toBeLessThan(50);
  const [track, bar] = await Promise.all(
    ['.track', '.bar'].map((part) => rows.nth(1).locator(part).boundingBox()),
  );
  const { x, width } = Object(track);
  expect(
    [(Number(bar?.x) - x) / width, Number(bar?.width) / width].map((share) => Math.round(share * 2075)),
  ).toEqual([240, 60]);
  await screenshot('timeline');

  await timeline.locator('.rows').evaluate((rest) => rest.scrollTo(0, rest.scrollHeight));
  await expectText(rows.last(), 'shard-997');
  await timeline.getByLabel('Order').selectOption('Longest first');
  await expectText(rows.first(), /shard-700\s+15m 0s/);
  await timeline.getByLabel('Order').selectOption('Failed first');
  await expectText(rows.first(), 'shard-555');
  await timeline.getByLabel('Filter steps').fill('SHARD-80');
  await expectText(timeline, '11 of 1,000 steps');
  await timeline.getByTitle('reindex.shard-803').click();
  await expectText(page.getByLabel('Details'), /^shard-803/);
  await page.reload();
  await expectText(timeline.getByRole('button', { pressed: true }), 'shard-803');
  await follow('Graph');
  await page.locator('.graph').waitFor();
});

test("a workflow's objects are listed with their state now, and with their cluster", async (context) => {
  const ns = await viewedNamespace(context);
  for (const name of ['feature-flags', 'door']) await ns.make('ConfigMap', name, { data: { state: 'open' } });
  const elsewhere = { annotations: { 'belay/cluster': 'eu-west' } };
  const steps = {
    record: create('release-'),
    settings: resourceStep('apply', configMap('checkout-{{workflow.parameters.version}}')),
    look: gate('door'),
    flags: resourceStep('patch', configMap('feature-flags', { on: 'yes' })),
    scratch: create('scratch'),
    claim: create('maintenance'),
    replicate: { ...resourceStep('apply', configMap('feature-flags')), ...elsewhere },
  };
  await ns.submit(
    'release',
    sequence(steps, { arguments: { parameters: [{ name: 'version', value: '2.14' }] } }),
  );
  await ns.when('release', (workflow) => nodeOf(workflow, 'replicate'));
  for (const name of ['scratch', 'maintenance']) await ns.remove('ConfigMap', name);
  await ns.make('ConfigMap', 'maintenance');
  const generated = (await ns.names('ConfigMap')).find((name) => name.startsWith('release-'));

  const { page, main, follow, go, press, screenshot } = await ns.open('workflows', '/release');
  await expectText(page.locator('.graph'), 'replicate in eu-west');
  await follow('Objects');
  const rows = page.getByLabel('Objects').locator('tbody tr');
  const texts = async (of = rows) =>
    (await of.allInnerTexts()).map((text) => text.replace(/\s+/g, ' ').trim());
  const here = `ConfigMap in ${ns.namespace}`;
  await expect
    .poll(texts)
    .toEqual([
      `${generated} ${here} record create Exists This workflow created it.`,
      `checkout-2.14 ${here} settings apply Exists This workflow created it.`,
      `feature-flags ${here} flags patch Exists`,
      `scratch ${here} scratch create Not found`,
      `maintenance ${here} claim create Another object The one that has this name was not created by this workflow.`,
      'feature-flags ConfigMap, cluster eu-west replicate apply Unknown This server does not connect to other clusters.',
    ]);
  await rows.last().getByRole('button').click();
  await expectText(page.getByLabel('Details'), /^replicate in eu-west.*Cluster\s+eu-west/s);
  await screenshot('objects');

  const viewer = await ns.open(
    'workflows',
    '/release?view=objects',
    await ns.account(['get', 'list', 'watch']),
  );
  await expectText(viewer.page.locator('tbody tr').first(), /release-\*.*Unknown\s+You may not read it/s);

  await ns.grant('default', ['*'], ['persistentvolumeclaims']);
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  const shards = { name: 'shard', withSequence: { count: '51' }, inline: create('shard-{{item}}') };
  const install = {
    name: 'install',
    inline: { plugin: { helm: { name: 'shop', chart: 'oci://registry.invalid/shop' } } },
  };
  await ns.run('many', {
    entrypoint: 'main',
    volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }],
    templates: [{ name: 'main', steps: [[shards], [install]] }],
  });
  await go('workflows', '/many?view=objects');
  await expectText(
    main,
    /many-data\s+PersistentVolumeClaim.*the workflow itself\s+Exists.*1 to 50, and there are more/s,
  );
  await press('Next');
  await expectText(
    main,
    /shard-49\n.*shard-50\n.*created it.*shop\s+Helm release in.*Not found.*51 to 53\s+Previous\n/s,
  );
});

test('a CronWorkflow shows its next and recent runs, and is suspended, resumed and run by its UID', async (context) => {
  const ns = await viewedNamespace(context);
  const add = (name: string, spec: object) =>
    ns.make(
      'CronWorkflow',
      name,
      { spec: { workflowSpec: sequence({ dump: create('dump-') }), ...spec } },
      { labels: { [instanceLabel]: ns.instanceId } },
    );
  const monthly = { schedules: ['30 4 1 * *'], timezone: 'Asia/Kolkata', concurrencyPolicy: 'Forbid' };
  await add('close-the-books', monthly);
  await add('clean-up', { schedule: '0 3 29 2 *' });
  await add('nightly-backup', { schedule: '0 2 * * *', timezone: 'Europe/Paris', suspend: true });
  await add('send-reports', { schedule: '0 25 * * *' });
  const { page, main, follow, go, press, screenshot } = await ns.open('cron-workflows');
  await expectText(
    page.locator('tbody'),
    /clean-up.* 29 Feb \d+, 03:00 .*close-the-books.*Active.* 1 \w+ \d+, 04:30 GMT\+5:30.*nightly-backup.*Suspended.*none.*send-reports.*spec\.schedule.*Invalid/s,
  );
  await screenshot('cron-list');

  await follow('close-the-books');
  const [next, dialog] = [page.getByLabel('Next runs'), page.getByRole('dialog')];
  await expectText(next, /( 1 \w+ \d+, 04:30 GMT\+5:30.*){10}skipped if a run is still active/s);
  const confirm = (verb: string) => press(verb).then(() => press(verb, dialog));
  await confirm('Run now');
  await expectText(page.locator('.title'), /close-the-books-\w{5}\s+Succeeded/);
  await page.goBack();
  await expectText(page.getByLabel('Recent runs'), /close-the-books-\w{5}\s+Succeeded/);
  await screenshot('cron');
  await confirm('Suspend');
  await expectText(next, 'None while it is suspended');
  await confirm('Resume');
  await expectText(next, '04:30');

  // The page is kept from learning that the CronWorkflow has been replaced, as it is between two of its polls.
  await page.route('**/belay/v1/cron-workflows/**', () => {});
  const [run] = await ns.names('Workflow');
  await ns.patch('Workflow', String(run), { metadata: { ownerReferences: null } });
  await ns.remove('CronWorkflow', 'close-the-books');
  await add('close-the-books', monthly);
  for (const verb of ['Suspend', 'Run now']) {
    await confirm(verb);
    await expectText(dialog, 'another has been created with its name');
    await press('Cancel', dialog);
  }
  expect([
    (await ns.find('CronWorkflow', 'close-the-books')).spec.suspend,
    (await ns.names('Workflow')).length,
  ]).toEqual([undefined, 1]);
  await page.unrouteAll();
  await page.reload();
  await expectText(main, /^(?!.*Run now).*This CronWorkflow has been deleted/s);
  await go('cron-workflows', '/close-the-books');
  await expectText(page.getByLabel('Recent runs'), 'No runs');

  const local = await ns.openLocally('cron-workflows', '?name=CLEAN');
  await expectText(local.main, /^(?!.*nightly).*UTC is assumed.* 29 Feb \d+, 03:00 UTC/s);
  await local.follow('Archive');
  await expectText(local.main, /No archive.*controller's dashboard/s);
  await local.screenshot('no-archive');
});

test('each lock shows who holds it and who is next, and what could not be seen', async (context) => {
  const ns = await viewedNamespace(context);
  await ns.make('ConfigMap', 'limits', { data: { deploys: '2' } });
  const database = { synchronization: { mutexes: [{ name: 'orders-database' }] } };
  const deploys = {
    synchronization: { semaphores: [{ configMapKeyRef: { name: 'limits', key: 'deploys' } }] },
  };
  await ns.submit('migrate-schema', sequence({ approve: pause }, database));
  await ns.reaches('migrate-schema', 'approve');
  await ns.submit('backfill', sequence({ approve: pause }, database));
  await ns.submit('hotfix', sequence({ approve: pause }, { ...database, priority: 10 }));
  await ns.submit('roll-out', fanOut(3, { ...pause, ...deploys }));
  const { page, main, screenshot } = await ns.open('locks');
  const lock = (id: string) => page.getByLabel(`${ns.namespace}/${id}`, { exact: true });
  const mutex = lock('Mutex/orders-database');
  await ns.when('hotfix', ({ status }) => status.synchronization);
  await ns.when('roll-out', ({ status }) => status.synchronization?.semaphore.waiting.length);
  await page.reload();
  await expectText(
    mutex,
    /1 of 1 held.*HELD BY\s+migrate-schema.*AWAITED BY\s+hotfix priority 10.*backfill/s,
  );
  await expectText(
    lock('ConfigMap/limits/deploys'),
    /2 of 2 held.*roll-out › s0.*roll-out › s1.*AWAITED BY\s+roll-out › s2/s,
  );
  expect(await main.innerText()).not.toContain('may not be everything');
  await screenshot('locks');

  // The first in the list is the one that the controller chooses.
  await ns.remove('Workflow', 'migrate-schema');
  await ns.reaches('hotfix', 'approve');
  const metadata = {
    labels: { 'belay/locks': 'held', [instanceLabel]: ns.instanceId, [`${argo}/workflow`]: 'gone' },
    annotations: { 'belay/locks': JSON.stringify([`${ns.namespace}/Mutex/cache`]) },
  };
  await ns.make(
    'Pod',
    'gone-flush',
    { spec: { containers: [{ name: 'main', ...pod.container }] } },
    metadata,
  );
  await page.reload();
  await expectText(mutex, /HELD BY\s+hotfix.*AWAITED BY\s+backfill/s);
  await expectText(lock('Mutex/cache'), 'The pod gone-flush, which has outlived its workflow');
  await page.getByRole('link', { name: 'roll-out › s2' }).click();
  await expectText(page.getByLabel('Details'), /^s2.*Waiting for/s);

  // `belay dashboard` cannot know that the controller watches one namespace, so it looks into the others.
  const other = await createNamespace({ ...cluster, instanceId: ns.instanceId });
  const waiting = [{ mutex: `${ns.namespace}/Mutex/orders-database` }];
  await other.submit(
    'audit',
    sequence({ approve: pause }),
    {},
    { status: { phase: 'Pending', synchronization: { mutex: { waiting } } } },
  );
  await expectText((await ns.openLocally('locks')).main, `${other.namespace}/audit`);
  const viewer = await ns.open('locks', '', await ns.account(['list']));
  await expectText(
    viewer.main,
    /may not be everything.*may not list the pods.*2 held\s+Its limit is in the ConfigMap .* you may not get it/s,
  );
  await viewer.screenshot('locks-partial');
});

test('certificates are listed as belay certs check lists them, and no key leaves the server', async (context) => {
  const ns = await viewedNamespace(context);
  const pki = pkiIn(scratchFolder(context));
  const authority = await pki.authority('ca', { subject: '/O=Example/CN=internal-ca' });
  const [old, soon, fine] = await Promise.all([
    pki.leaf('ledger', { days: [-400, -3] }),
    pki.leaf('checkout', { days: [-80, 12] }),
    pki.leaf('gateway', { subject: '/CN=<b>gateway' }),
  ]);
  const tls = (name: string, crt: string, key: string, metadata = {}) =>
    ns.make(
      'Secret',
      name,
      { type: 'kubernetes.io/tls', stringData: { 'tls.crt': crt, 'tls.key': key, password: 'hunter2' } },
      metadata,
    );
  await tls('gateway-tls', fine.crt, old.key);
  await tls('checkout-tls', soon.crt, soon.key, {
    annotations: { 'cert-manager.io/issuer-name': 'internal' },
  });
  await tls('ledger-tls', old.crt, old.key);
  await ns.make('ConfigMap', 'trust', { data: { 'ca.crt': authority.crt } });

  const { page, main, follow, screenshot } = await ns.open('workflows');
  const answer = page.waitForResponse(/v1\/certificates/).then((response) => response.text());
  await follow('Certificates');
  await expectText(
    page.locator('tbody'),
    /ledger-tls.*expired\s+3d ago.*checkout-tls.*expiring\s+in 11d.*cert-manager.*gateway-tls.*<b.?>gateway.*Its key does not match.*trust ca\.crt.*valid/s,
  );
  await expectText(main, /may not be everything.*You may not list apiservices, .*webhookconfigurations, so/s);
  await screenshot('certificates');
  const bodies = [old.key, soon.key, soon.crt].map((pem) => String(pem.split('\n').at(-4)));
  for (const secret of ['hunter2', btoa('hunter2'), 'PRIVATE', ...bodies])
    expect(await answer).not.toContain(secret);

  const kubeconfig = cluster.kubeconfig;
  const checked = (await belay(['certs', 'check', '-n', ns.namespace, '-o', 'json'], { kubeconfig })).json();
  const own = ({ name }: { name: string }) => name.includes(ns.namespace);
  expect(JSON.parse(await answer).certificates.filter(own)).toEqual(checked.certificates.filter(own));

  const admin = HelmCluster.over(await loadAccess({ kubeconfig }));
  context.onTestFinished(() => admin.client.close());
  const generous = { bytes: 1e9, certificates: 1e9, milliseconds: 1e6 };
  for (const [limit, count, named] of [
    [{ certificates: 2 }, 2, '2 certificates'],
    [{ bytes: 1 }, 1, '1 bytes'],
    [{ milliseconds: 0 }, 0, '0 seconds'],
  ] as const) {
    const options = {
      namespace: ns.namespace,
      within: 0,
      limits: { ...generous, ...limit },
      signal: context.signal,
    };
    const { certificates, warnings } = await checkWithinLimits(admin, options);
    expect(certificates.filter(own)).toHaveLength(count);
    expect(warnings[0]).toContain(
      `not all secrets in ${ns.namespace} were looked at, since the check has a limit of ${named}`,
    );
  }

  await follow('7 days');
  await expectText(page.locator('tbody tr', { hasText: 'checkout-tls' }), 'valid');
  const viewer = await ns.open('certificates', '', await ns.account(['list']));
  await expectText(viewer.main, /may list neither Secrets nor ConfigMaps.*Ask for the right/s);
});

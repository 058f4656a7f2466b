// The dashboard's views of what is kept outside the cluster, in Chromium: artifacts in MinIO, and the archive in PostgreSQL.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import type { Locator } from 'playwright-core';
import { pack } from 'tar-stream';
import { afterAll, expect, test } from 'vitest';
import { until } from '../../harness/assertions.fixture.ts';
import { listenOnLoopback } from '../../harness/loopback.ts';
import { argo } from '../../harness/namespace.fixture.ts';
import { bucketAt, startMinio, storeLogin } from '../../harness/object-stores.ts';
import { databaseLogin, startPostgres } from '../../harness/postgres.ts';
import { create, gate, pause, sequence } from '../../harness/specs.fixture.ts';
import { expectText } from './page.fixture.ts';
import { finished, secondsAgo, viewedNamespace } from './views.fixture.ts';

const probe = createServer();
const store = `127.0.0.1:${await listenOnLoopback(probe)}`;
probe.close();
const folder = mkdtempSync(join(tmpdir(), 'belay-store-'));
const [minio, postgres] = await Promise.all([startMinio(join(folder, 'data'), store), startPostgres()]);
const s3 = new S3Client({
  endpoint: `http://${store}`,
  region: 'us-east-1',
  forcePathStyle: true,
  credentials: { accessKeyId: storeLogin.accesskey, secretAccessKey: storeLogin.secretkey },
});
afterAll(async () => {
  s3.destroy();
  minio.child.kill('SIGKILL');
  await Promise.all([minio.ended, postgres[Symbol.asyncDispose]()]);
  rmSync(folder, { recursive: true, force: true });
});

const artifactRepository = { s3: bucketAt(store) };
const inRepository = { artifactRepositoryRef: { artifactRepository } };
const markup = '<img src=x onerror=alert(1)>';

/** Stores the object, and gives the artifact as a node records it. */
async function stored(name: string, key: string, content: Buffer | string) {
  await s3.send(new PutObjectCommand({ Bucket: 'bucket', Key: key, Body: content }));
  return { name, s3: { key }, ...(!name.endsWith('-logs') && { path: `/out/${name}` }) };
}

async function tgz(files: Record<string, string>) {
  const archive = pack();
  for (const [name, content] of Object.entries(files)) archive.entry({ name }, content);
  archive.finalize();
  return gzipSync(await buffer(archive));
}

async function downloadFrom(item: Locator) {
  const [download] = await Promise.all([
    item.page().waitForEvent('download'),
    item.getByRole('button', { name: 'Download' }).first().click(),
  ]);
  return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
}

test('artifacts and archived logs are previewed as text and downloaded whole, or the page says why not', async (context) => {
  const ns = await viewedNamespace(context, { artifactRepository });
  await ns.make('Secret', 'store', { stringData: storeLogin });
  const image = randomBytes(3 * 2 ** 20);
  const build = [
    await stored('image', 'ci/build/image.bin', image),
    await stored(
      'main-logs',
      'ci/build/main.log',
      `\u001b[32mcompiled 214 modules\u001b[0m\n${markup}\ndone in 41s\n`,
    ),
  ];
  await stored('', 'ci/test/coverage/src/cart #1 100%.txt', 'cart.ts 97%');
  const tests = [
    await stored(
      'report',
      'ci/test/report.tgz',
      await tgz({ 'report/summary.txt': '412 passed\n0 failed\n3 flaky\n', 'report/trace.bin': '\0' }),
    ),
    await stored('timings', 'ci/test/timings.csv', 'checkout,0.31\n'.repeat(50_000)),
    { name: 'coverage', path: '/out/coverage', s3: { key: 'ci/test/coverage' } },
    { name: 'cache', path: '/cache', s3: { key: 'ci/test/cache.tgz' }, deleted: true },
    { name: 'lost', path: '/lost', s3: { key: 'ci/test/lost.tgz' } },
  ];
  const steps = [
    { name: 'build', outputs: { artifacts: build } },
    {
      name: 'lint',
      templateName: 'set',
      outputs: { artifacts: [await stored('b-logs', 'ci/lint/b.log', 'no findings')] },
    },
    {
      name: 'test',
      span: [20, 95] as const,
      inputs: { artifacts: build.slice(0, 1) },
      outputs: { artifacts: tests },
    },
  ];
  await ns.submit(...finished('ci', steps, inRepository));
  const { page, press, screenshot } = await ns.open('workflows', '/ci?view=artifacts');
  const item = (name: string, within = page) =>
    within.getByRole('region', { name: 'Artifacts' }).getByLabel(name, { exact: true });
  const expectPreview = async (name: string, text: string | RegExp) => {
    await press('Preview', item(name));
    await expectText(item(name), text);
  };
  await expectPreview(
    'report',
    /report\/summary\.txt.*412 passed\n0 failed.*report\/trace\.bin.*This is not text/s,
  );
  await press('build', item('main-logs'));
  await expectText(
    page.getByLabel('Details'),
    `From the artifact main-logs:\n\ncompiled 214 modules\n${markup}\n`,
  );
  await press('lint', item('b-logs'));
  await page.getByLabel('Details').getByRole('combobox').selectOption('b');
  await expectText(page.getByLabel('Details'), 'From the artifact b-logs:\n\nno findings');
  await expectText(item('cache'), /Deleted by artifactGC$/);
  await screenshot('artifacts');
  await expectPreview('timings', /checkout,0\.31.*only its beginning/s);
  await expectPreview('image', 'This is not text');
  const saved = await downloadFrom(item('image'));
  expect([saved.name, saved.bytes.equals(image)]).toEqual(['image.bin', true]);
  await press('Download', item('coverage'));
  await expectText(item('coverage'), 'This is a folder');
  expect(String((await downloadFrom(item('src/cart #1 100%.txt'))).bytes)).toBe('cart.ts 97%');
  await press('Download', item('lost'));
  await expectText(item('lost'), "The store does not have the artifact 'lost'");

  const viewer = await ns.open('workflows', '/ci?view=artifacts', await ns.account(['get', 'list', 'watch']));
  await viewer.press('Preview', item('report', viewer.page));
  await expectText(item('report', viewer.page), /You may not see this.*secrets "store" is forbidden/s);
  const refused = await ns.openLocally('workflows', '/ci?view=artifacts');
  await refused.press('Download', item('report', refused.page));
  await expectText(item('report', refused.page), `run belay dashboard with --artifact-store http://${store}`);
  const allowed = await ns.openLocally('workflows', '/ci?view=artifacts', `--artifact-store=http://${store}`);
  expect((await downloadFrom(item('image', allowed.page))).bytes.equals(image)).toBe(true);

  // A request that names the workflow's UID never gets the artifact of a later one.
  const { uid } = (await ns.find('Workflow', 'ci')).metadata;
  await ns.remove('Workflow', 'ci');
  await ns.submit(...finished('ci', steps, inRepository));
  for (const path of ['belay/v1/workflows/{ns}/ci/artifacts', 'artifact-files/{ns}/workflows/ci'])
    expect((await ns.call(`../../${path}/ci-build/outputs/image?uid=${uid}`)).status).toBe(404);
});

test('the archive is paged and filtered, and its workflows are shown, retried and resubmitted', async (context) => {
  const ns = await viewedNamespace(context, { artifactRepository });
  const { page, main, follow, press, go, screenshot } = await ns.open('archive');
  await expectText(main, /No archive.*the setting persistence/s);
  await ns.make('Secret', 'store', { stringData: storeLogin });
  await ns.make('Secret', 'database', { stringData: databaseLogin });
  await ns.configure({
    artifactRepository,
    persistence: { archive: true, postgresql: postgres.settings('postgres') },
  });
  await expectText(main, `No archived workflows in ${ns.namespace}`);

  await ns.make('ConfigMap', 'door', { data: { state: 'broken' } });
  await ns.submit(
    'deploy',
    sequence({ once: create('once-'), door: gate('door') }, { ttlStrategy: { secondsAfterFailure: 0 } }),
    { labels: { team: 'shop' } },
  );
  const day = 86_400;
  const log = await stored('main-logs', 'backup/main.log', 'dumped 3 databases\nuploaded 1.2 GiB\n');
  const archive = async (...[name, spec, { labels }, fields]: ReturnType<typeof finished>) => {
    await ns.submit(
      name,
      spec,
      { labels: { ...labels, [`${argo}/workflow-archiving-status`]: 'Pending' } },
      fields,
    );
    await ns.when(
      name,
      ({ metadata }) => metadata.labels[`${argo}/workflow-archiving-status`] === 'Archived',
    );
    await ns.remove('Workflow', name);
  };
  await Promise.all(
    Array.from({ length: 52 }, (_, index) => {
      const failure = index % 10 === 3 && { phase: 'Failed', message: 'pg_dump: connection refused' };
      const dump = {
        name: 'dump',
        span: [0, 300 + index * 7] as const,
        outputs: { artifacts: [log] },
        ...failure,
      };
      return archive(
        ...finished(`backup-${index}`, [dump], { age: (index + 1) * day, ...inRepository, ...failure }),
      );
    }),
  );
  await until(async () => !(await ns.find('Workflow', 'deploy')));

  await page.reload();
  const [rows, pager] = [page.locator('tbody'), page.getByLabel('Pages')];
  await expectText(main, /deploy.*backup-0.*backup-48\s.*50 shown, and there are older ones/s);
  await screenshot('archive');
  await follow('Older');
  await expectText(main, /backup-49.*backup-51.*3 shown\s+Newest/s);
  await follow('Failed');
  await expectText(pager, /^6 shown/);
  const filter = async (fields: Record<string, string>) => {
    for (const [label, value] of Object.entries(fields)) await page.getByLabel(label).fill(value);
    await press('Filter');
  };
  const dayOf = (daysAgo: number) => new Date(secondsAgo(daysAgo * day)).toLocaleDateString('sv');
  await filter({ 'Name contains': 'BACKUP', 'Started from': dayOf(25), 'Started until': dayOf(13) });
  await expectText(main, /backup-13\s.*backup-23\s.*\b2 shown/s);
  await go('archive', '?labels=team%3Dshop');
  await expectText(pager, /^1 shown/);

  await follow('deploy');
  await expectText(page.locator('.title'), /Failed\s+Only in the archive\s+Retry\s+Resubmit$/);
  await follow('Objects');
  await expectText(rows, /once-\w{5}.*This workflow created it/s);
  await ns.setGate('door', 'open');
  await press('Retry');
  await press('Retry', page.getByRole('dialog'));
  await expectText(page.locator('.title'), /Succeeded\s+Resubmit$/);
  expect((await ns.names('ConfigMap')).filter((name) => name.startsWith('once-'))).toHaveLength(1);
  await follow('Objects');
  await expectText(
    rows,
    /once-\*.*Unknown\s+Its name was generated by the workflow that this one continues/s,
  );

  // A running workflow has taken the name, and must be neither shown nor acted on.
  await ns.submit('backup-7', sequence({ approve: pause }));
  await go('archive', '?name=backup-7');
  await follow('backup-7');
  await page.locator('.graph').getByRole('button', { name: /dump/ }).click();
  await expectText(main, /Succeeded\s+Only in the archive\s+Resubmit\n.*dumped 3 databases/s);
  await screenshot('archived-workflow');
  await press('Resubmit');
  await press('Resubmit', page.getByRole('dialog'));
  await expectText(page.locator('.title'), /backup-7-\w{5}/);
  await expectText(page.locator('.graph'), 'dump');

  await expectText((await ns.open('archive', '', await ns.account())).main, 'not allowed to list workflows');
});

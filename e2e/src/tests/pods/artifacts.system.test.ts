import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { executorImage } from '../../harness/node/executor-image.ts';
import { network } from '../../harness/node/machine.ts';
import { bucketAt, startMinio, storeLogin } from '../../harness/object-stores.ts';
import { launcher } from '../../harness/paths.ts';
import { installed } from '../../harness/programs.ts';
import {
  cluster,
  create,
  ended,
  eventually,
  fileOf,
  files,
  get,
  kubectl,
  logOf,
  podsOf,
  run,
  runsUntilSigterm,
  serverAddress,
  sh,
  stepOf,
  workflow,
} from './cluster.fixture.ts';

vi.setConfig({ maxConcurrency: 8 });

const [address, data] = [`${network.nodeAddress}:9000`, join(cluster.folder, 'minio')];
const bucket = bucketAt(address);
const repositories = {
  plain: { s3: bucket },
  logged: { s3: bucket, archiveLogs: true },
  locked: { s3: { ...bucket, secretKeySecret: { name: 'absent', key: 'key' } } },
};
await startMinio(data, address, cluster.start);
await create(
  { kind: 'Secret', metadata: { name: 'store' }, stringData: storeLogin },
  {
    kind: 'ConfigMap',
    metadata: { name: 'artifact-repositories' },
    data: Object.fromEntries(
      Object.entries(repositories).map(([key, value]) => [key, JSON.stringify(value)]),
    ),
  },
);
await cluster.kubectl([
  'patch',
  'configmap/settings',
  '-p',
  JSON.stringify({ data: { artifactStores: `[http://${address}]` } }),
]);

const using = (key: keyof typeof repositories, spec = {}) => ({
  spec: { artifactRepositoryRef: { key }, ...spec },
});
/** MinIO keeps each object as a folder with this file. */
const isStored = (key = '') => existsSync(join(data, 'bucket', key, 'xl.meta'));
const gives = (...artifacts: object[]) => ({
  artifacts: artifacts.map((artifact) => ({ name: 'out', path: '/tmp/out', ...artifact })),
});

/** `make` stores a folder twice, and `it` reads both. */
function passing(name: string, spec = {}) {
  const from = (artifact: string, fields = {}) => ({
    name: artifact,
    from: `{{steps.make.outputs.artifacts.${artifact}}}`,
    ...fields,
  });
  const make = {
    container: sh(
      'mkdir -p /tmp/out/sub; cd /tmp/out; echo one >sub/a; printf "#!/bin/sh\\necho ran" >run; chmod 700 run; ln -s sub/a link; head -c 9000000 /dev/urandom >big; md5sum big >sum',
    ),
    outputs: gives(
      { name: 'packed' },
      { name: 'loose', path: '/tmp/out/sub', archive: { none: {} } },
      { name: 'absent', path: '/none', optional: true },
    ),
  };
  const take = {
    container: sh('cd /in; md5sum -sc sum && [ $(stat -c %a run) = 700 ] && (./run; cat link /a) >/tmp/all', {
      securityContext: { runAsUser: 1234 },
    }),
    inputs: {
      artifacts: [
        { name: 'packed', path: '/in' },
        { name: 'loose', path: '/a', mode: 0o400 },
        { name: 'absent', path: '/absent', optional: true },
      ],
    },
    outputs: files({ all: '/tmp/all' }),
  };
  const artifacts = [from('packed'), from('loose', { subPath: 'a' }), from('absent')];
  const document = workflow(name, take, { spec });
  const steps = [
    [{ name: 'make', inline: make }],
    [{ name: 'it', template: 'it', arguments: { artifacts } }],
  ];
  return {
    ...document,
    spec: {
      ...document.spec,
      templates: [
        { name: 'main', steps },
        { name: 'it', ...take },
      ],
    },
  };
}

describe.concurrent('artifacts', () => {
  test("pass from step to step under Argo's keys, with no rights and no Secret in the step", async () => {
    await create(passing('passed', using('plain').spec));
    expect(await ended('passed')).toMatchObject({ phase: 'Succeeded', values: { all: 'ran\none\none' } });
    const make = (await podsOf('passed')).find(({ metadata }) => !metadata.name.includes('-it-')).metadata
      .name;
    expect([isStored(`passed/${make}/packed.tgz`), isStored(`passed/${make}/sub/a`)]).toEqual([true, true]);
    const snooping = {
      container: sh(
        'cat /var/run/belay-secrets/* /proc/*/root/var/run/belay-secrets/* /proc/*/environ >/tmp/out; grep -c -e not-a-secret -e BELAY_ /tmp/out; true',
      ),
      outputs: gives({}),
    };
    expect(await run('snooping', snooping, { result: true, ...using('plain') })).toMatchObject({
      phase: 'Succeeded',
      result: '0',
    });
  });

  test.for([
    ['no-repository', { outputs: gives({}) }, {}, /artifact 'out' needs an artifact repository/],
    ['no-secret', { outputs: gives({}) }, using('locked'), /artifact 'out'.*Secret absent.*Create it/],
    [
      'no-file',
      { outputs: gives({ path: '/none' }) },
      using('plain'),
      /artifact 'out'.*left nothing at \/none/,
    ],
    [
      'no-bucket',
      { outputs: gives({ s3: { ...bucket, bucket: 'absent', key: 'k' } }) },
      {},
      /artifact 'out'.*bucket does not exist/,
    ],
    [
      'no-key',
      { inputs: gives({ path: '/in', s3: { key: 'absent' } }) },
      using('plain'),
      /artifact 'out'.*does not exist/,
    ],
    [
      'unreadable',
      { outputs: gives({ path: '/tmp/dir' }), securityContext: { runAsUser: 5 } },
      using('plain'),
      /artifact 'out'.*Permission denied/,
    ],
  ] as const)('with %s, the step ends in Error', async ([name, template, options, message]) => {
    const container = sh('touch /tmp/out; mkdir /tmp/dir; touch /tmp/dir/shut; chmod 0 /tmp/dir/shut');
    const step = await run(name, { container, ...template }, options);
    expect(step).toMatchObject({ phase: 'Error', message: expect.stringMatching(message) });
    expect(step.artifacts).toBeUndefined();
  });

  test.for(['main', 'wait'])(
    'are not stored at all if %s is killed in the middle of the upload',
    async (victim) => {
      const name = `killed-${victim}`;
      // MinIO keeps an object's unfinished uploads under the digest of its path.
      const digest = createHash('sha256').update(`bucket/${name}`).digest('hex');
      const uploads = () =>
        readdirSync(join(data, '.minio.sys/multipart', digest), { recursive: true }).filter((path) =>
          path.includes('part.1'),
        );
      const s3 = { ...bucket, key: name };
      // The sparse end costs nothing to make, and takes minutes to send. The random start fills a part at once,
      // which gigabytes of compressed zeros would do only after starving every other test of the processor.
      const script = 'head -c 40000000 /dev/urandom >/tmp/out; truncate -s 100G /tmp/out; echo made';
      await create(workflow(name, { container: sh(script), outputs: gives({ s3 }) }));
      await eventually(async () =>
        expect([await logOf(name), uploads().length > 0]).toEqual(['made\n', true]),
      );
      const id = await eventually(
        async () =>
          (await podsOf(name))[0].status.containerStatuses
            .find((each) => each.name === victim)
            .containerID.split('//')[1],
      );
      await cluster.run(['ctr', '--namespace=k8s.io', 'tasks', 'kill', '--signal=SIGKILL', id]);
      const step = await ended(name);
      expect([step.phase, step.artifacts, isStored(name)]).toEqual([
        victim === 'main' ? 'Failed' : 'Error',
        undefined,
        false,
      ]);
    },
  );

  test('include the log of a step that is stopped, which argo cp downloads as an attachment', async () => {
    await create(workflow('logged', { container: runsUntilSigterm }, using('logged')));
    await eventually(async () =>
      expect([await logOf('logged'), (await stepOf('logged')).phase]).toEqual(['begun\n', 'Running']),
    );
    await kubectl('patch workflow/logged --type=merge -p {"spec":{"shutdown":"Stop"}}');
    const { id } = await ended('logged');
    await kubectl('create serviceaccount reader');
    await kubectl('create role reader --verb=get --resource=workflows');
    await kubectl('create rolebinding reader --role=reader --serviceaccount=default:reader');
    const authorization = `Bearer ${(await kubectl('create token reader')).trim()}`;
    const script =
      'fetch(process.argv[1], {headers: {authorization: process.argv[2]}}).then(({status, headers}) => console.log(status, headers.get("content-disposition")))';
    const download = () =>
      cluster.run([
        process.execPath,
        '-e',
        script,
        `${serverAddress}/artifacts/default/logged/${id}/main-logs`,
        authorization,
      ]);
    expect(await download()).toMatch(/^403/);

    await kubectl('create role keys --verb=get --resource=secrets');
    await kubectl('create rolebinding keys --role=keys --serviceaccount=default:reader');
    await eventually(async () => expect(await download()).toBe('200 attachment; filename="main.log"\n'));
    const folder = join(cluster.folder, 'copied');
    const env = {
      ARGO_SERVER: new URL(serverAddress).host,
      ARGO_HTTP1: 'true',
      ARGO_SECURE: 'false',
      ARGO_TOKEN: authorization,
    };
    await cluster.run([await installed('argo'), 'cp', 'logged', folder, '-n', 'default', '--path', '.'], {
      env,
    });
    expect(readFileSync(join(folder, 'main.log'), 'utf8')).toBe('begun\nleaving\n');
  });

  test('include the log of a resource step, and are listed by a data step', async () => {
    const step = await run(
      'resource-log',
      { resource: { action: 'get', flags: ['configmap', 'settings'] } },
      using('logged', { serviceAccountName: 'mute' }),
    );
    const key = step.artifacts?.[0]?.s3.key;
    const template = {
      data: {
        source: { artifactPaths: { s3: { key: 'resource-log' } } },
        transformation: [{ expression: 'filter(data, {# endsWith ".log"})' }],
      },
    };
    expect(await run('listed', template, using('plain'))).toMatchObject({
      phase: 'Succeeded',
      result: JSON.stringify([key]),
    });
  });

  test('are deleted when artifactGC says, and the finalizer then goes', async () => {
    const outputs = gives(
      ...['OnWorkflowCompletion', 'OnWorkflowDeletion', 'Never'].map((strategy) => ({
        name: strategy,
        s3: { key: `gc/${strategy}` },
        artifactGC: { strategy },
      })),
    );
    await run(
      'collected',
      { container: sh('touch /tmp/out'), outputs },
      using('plain', { podGC: { strategy: 'OnWorkflowCompletion', deleteDelayDuration: '0s' } }),
    );
    const left = () => readdirSync(join(data, 'bucket/gc'));
    await eventually(async () =>
      expect((await stepOf('collected')).artifacts?.map(({ deleted }) => deleted)).toEqual([
        true,
        undefined,
        undefined,
      ]),
    );
    expect(left()).toEqual(['Never', 'OnWorkflowDeletion']);
    await kubectl('delete workflow/collected');
    expect(left()).toEqual(['Never']);
  });

  test('are deleted with a workflow that is still running, once it has stopped', async () => {
    const template = {
      container: runsUntilSigterm,
      outputs: gives({ path: '/bin/busybox', s3: { key: 'early' } }),
    };
    await create(
      workflow('early', template, using('logged', { artifactGC: { strategy: 'OnWorkflowDeletion' } })),
    );
    await eventually(async () => expect(await logOf('early')).toBe('begun\n'));
    await kubectl('delete workflow/early');
    expect(existsSync(join(data, 'bucket/early'))).toBe(false);
  });

  test('keep their workflow, which says why, if they cannot be deleted', async () => {
    const artifactGC = { strategy: 'OnWorkflowCompletion', serviceAccountName: 'absent' };
    await run('stuck', { container: sh('touch /tmp/out'), outputs: gives({ artifactGC }) }, using('plain'));
    const condition = { type: 'ArtifactGCError', status: 'True', message: expect.stringContaining('absent') };
    await eventually(async () =>
      expect((await get('workflows/stuck')).status.conditions).toContainEqual(condition),
    );
    await kubectl('create serviceaccount absent');
    await eventually(async () => expect((await get('workflows/stuck')).metadata.finalizers).toBeUndefined());
  });

  test('are memoized with the rest of the outputs, and the second run has no pod', async () => {
    const template = {
      container: sh('touch /tmp/out'),
      outputs: gives({}),
      memoize: { key: 'k', cache: { configMap: { name: 'cache' } } },
    };
    const { artifacts } = await run('missed', template, using('plain'));
    expect(await run('hit', template, using('plain'))).toMatchObject({
      phase: 'Succeeded',
      artifacts,
      memoizationStatus: { hit: true },
    });
    expect(await podsOf('hit')).toEqual([]);
    expect(
      (
        await run('no-cache', {
          ...template,
          memoize: { key: 'k', cache: { configMap: { name: 'settings' } } },
        })
      ).message,
    ).toContain('not marked as a cache');
  });

  test('come from git', async () => {
    const repo = join(cluster.folder, 'git/app');
    mkdirSync(repo, { recursive: true });
    writeFileSync(join(repo, 'file'), 'cloned');
    execFileSync(
      'sh',
      ['-c', 'git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first'],
      { cwd: repo },
    );
    await cluster
      .start([
        'git',
        'daemon',
        '--verbose',
        '--export-all',
        `--base-path=${join(repo, '..')}`,
        `--listen=${network.nodeAddress}`,
      ])
      .waitForLog(/Ready/);
    const inputs = gives({ path: '/src', git: { repo: `git://${network.nodeAddress}/app` } });
    expect(await run('cloned', { container: sh('cat /src/file'), inputs }, { result: true })).toMatchObject({
      phase: 'Succeeded',
      result: 'cloned',
    });
  });

  test('need no repository under belay run, which keeps them if asked to', async () => {
    const folder = join(cluster.folder, 'kept');
    const output = await cluster.run([
      process.execPath,
      launcher,
      'run',
      fileOf(passing('local')),
      '--executor-image',
      executorImage,
      '--artifacts',
      folder,
      '-o',
      'json',
    ]);
    expect(output).toContain(JSON.stringify('ran\none\none'));
    const [pod = ''] = readdirSync(join(folder, 'local'));
    expect(
      execFileSync('tar', ['-xzOf', join(folder, 'local', pod, 'packed.tgz'), 'out/sub/a']).toString(),
    ).toBe('one\n');
  });
});

test('our containers fit a LimitRange and a quota that demands limits', async () => {
  await create(
    {
      kind: 'LimitRange',
      metadata: { name: 'floor' },
      spec: { limits: [{ type: 'Container', min: { cpu: '100m', memory: '100Mi' } }] },
    },
    { kind: 'ResourceQuota', metadata: { name: 'demanding' }, spec: { hard: { 'limits.memory': '100Gi' } } },
  );
  await eventually(async () => expect((await get('resourcequotas/demanding')).status.used).toBeDefined());
  const container = sh('echo fits', { resources: { limits: { memory: '128Mi' } } });
  expect(await run('limited', { container }, { result: true })).toMatchObject({
    phase: 'Succeeded',
    result: 'fits',
  });
});

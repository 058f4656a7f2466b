import { describe, expect, test, vi } from 'vitest';
import { busyboxImage } from '../../harness/node/cluster.ts';
import { executorImage } from '../../harness/node/executor-image.ts';
import { launcher } from '../../harness/paths.ts';
import { signalProgram } from '../../harness/process-tree.ts';
import { installed } from '../../harness/programs.ts';
import { instanceLabel } from '../../harness/workflow-cluster.ts';
import {
  bareImage,
  cluster,
  controller,
  create,
  ended,
  eventually,
  fileOf,
  files,
  get,
  kubectl,
  listedImage,
  logOf,
  podsOf,
  run,
  runsUntilSigterm,
  sh,
  stepOf,
  workflow,
} from './cluster.fixture.ts';

vi.setConfig({ maxConcurrency: 12 });

const argo = await installed('argo');
const result = true;
const stepSays = (name: string, words: string) =>
  eventually(async () => expect((await stepOf(name)).message).toContain(words));
const logSays = (name: string, words: string) =>
  eventually(async () => expect(await logOf(name)).toContain(words));
const podEnds = (name: string) =>
  eventually(async () => expect((await podsOf(name))[0].status.phase).toBe('Failed'));
const stop = (name: string) => kubectl(`patch workflow/${name} --type=merge -p {"spec":{"shutdown":"Stop"}}`);

describe.concurrent('pods', () => {
  test('a daemon serves an http step and input artifacts, and ends with its template', async () => {
    const serverScript =
      'mkdir -p /tmp/site/kit; cd /tmp/site; echo served > word; echo packed > kit/a; tar czf kit.tgz kit; exec httpd -f -p 8080';
    const url = (path: string) => `http://{{steps.server.ip}}:8080/${path}`;
    const artifacts = [
      {
        name: 'script',
        path: '/bin/greet',
        mode: 0o755,
        raw: { data: '#!/bin/sh\necho {{steps.ask.outputs.result}}' },
      },
      { name: 'kit', path: '/opt/kit', http: { url: url('kit.tgz') } },
      { name: 'word', path: '/work/in/word', http: { url: url('word') } },
      { name: 'spare', path: '/spare', optional: true, http: { url: url('absent') } },
    ];
    const inputs = {
      artifacts: artifacts.map(({ name, path, mode, optional }) => ({ name, path, mode, optional })),
    };
    const reader = sh('greet; cat /opt/kit/a /work/in/word', {
      volumeMounts: [{ name: 'work', mountPath: '/work' }],
    });
    const steps = [
      [
        {
          name: 'server',
          inline: {
            daemon: true,
            container: sh(serverScript, { readinessProbe: { periodSeconds: 1, tcpSocket: { port: 8080 } } }),
          },
        },
      ],
      [{ name: 'ask', inline: { http: { url: url('word') } } }],
      [
        {
          name: 'read',
          arguments: { artifacts },
          inline: { inputs, container: reader, volumes: [{ name: 'work', emptyDir: {} }] },
        },
      ],
    ];
    const outputs = { parameters: [{ name: 'all', valueFrom: { expression: 'steps.read.outputs.result' } }] };
    expect(await run('daemon', { steps, outputs })).toMatchObject({
      phase: 'Succeeded',
      values: { all: 'served\npacked\nserved' },
    });
    await eventually(async () =>
      expect((await podsOf('daemon')).map(({ status }) => status.phase)).not.toContain('Running'),
    );
  });

  describe('an executor pod', () => {
    const configMap = (name: string, data = {}) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name },
      data,
    });
    const creates = (name: string, fields = {}) => ({
      resource: { action: 'create', manifest: JSON.stringify(configMap(name, { word: 'hello' })), ...fields },
      outputs: files({ word: { jsonPath: '{.data.word}' } }),
    });
    const inPod = (serviceAccountName: string) => ({
      spec: { serviceAccountName, podSpecPatch: 'dnsPolicy: Default' },
    });
    const removals = {
      deleted: (pod: string) => kubectl(`delete pod/${pod} --wait=false`),
      evicted: (pod: string) =>
        kubectl(
          `create --raw /api/v1/namespaces/default/pods/${pod}/eviction -f -`,
          JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: pod } }),
        ),
      // The command may go with the container before it can exit.
      terminated: (pod: string) => kubectl(`exec ${pod} -- /opt/belay/busybox kill 1`).catch(String),
    };

    test.for([
      ['deleted', 'reporter'],
      ['evicted', 'reporter'],
      ['terminated', 'reporter'],
      ['deleted', 'mute'],
    ] as const)(
      'that is %s is replaced, and waits on without acting again, as %s',
      async ([how, account]) => {
        const name = `${how}-${account}`;
        const resource = {
          action: 'patch',
          mergeStrategy: 'json',
          flags: ['configmap', name],
          manifest: '[{"op": "add", "path": "/metadata/finalizers/-", "value": "example.com/act"}]',
          successCondition: 'data.state == ready',
        };
        const gate = { ...configMap(name), metadata: { name, finalizers: ['example.com/first'] } };
        await create(gate, workflow(name, { resource }, inPod(account)));
        await logSays(name, 'data.state');
        const [{ metadata: first }] = await podsOf(name);
        await removals[how](first.name);
        await eventually(async () => expect((await podsOf(name))[0].metadata.uid).not.toBe(first.uid));
        await logSays(name, 'data.state');
        await kubectl(`patch configmap/${name} -p {"data":{"state":"ready"}}`);
        expect(await ended(name)).toMatchObject({ phase: 'Succeeded' });
        expect((await get(`configmaps/${name}`)).metadata.finalizers).toEqual([
          'example.com/first',
          'example.com/act',
        ]);
      },
    );

    test('reports its outputs without the Role, and runs as root if told to', async () => {
      const step = await run(
        'no-role',
        { ...creates('no-role'), securityContext: { runAsUser: 0 } },
        inPod('mute'),
      );
      expect(step).toMatchObject({ phase: 'Succeeded', values: { word: 'hello' } });
      expect(await logOf('no-role')).toContain('cannot report in a WorkflowTaskResult');
    });

    test('reports large outputs without the Role too', async () => {
      const word = 'x'.repeat(9000);
      const template = creates('no-role-large', {
        manifest: JSON.stringify(configMap('no-role-large', { word })),
      });
      expect(await run('no-role-large', template, inPod('mute'))).toMatchObject({
        phase: 'Succeeded',
        values: { word },
      });
    });

    test("has only its account's rights, and puts the cause in the message", async () => {
      expect(await run('denied', creates('denied'), inPod('default'))).toMatchObject({
        phase: 'Failed',
        message: expect.stringContaining('"system:serviceaccount:default:default" cannot create'),
      });
    });

    test("takes the executor's account when no token is mounted", async () => {
      const spec = { automountServiceAccountToken: false, executor: { serviceAccountName: 'reporter' } };
      expect(await run('no-token', creates('no-token'), { spec })).toMatchObject({
        phase: 'Succeeded',
        values: { word: 'hello' },
      });
    });

    test('acts through --kubeconfig', async () => {
      const config = JSON.parse(await kubectl('config view --raw --flatten -o json'));
      const { clusterIP } = (await get('services/kubernetes')).spec;
      config.clusters[0].cluster.server = `https://${clusterIP}`;
      await create({
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: 'other' },
        stringData: { config: JSON.stringify(config) },
      });
      const step = await run('elsewhere', {
        ...creates('elsewhere', { flags: ['--kubeconfig=/other/config'] }),
        volumes: [{ name: 'other', secret: { secretName: 'other' } }],
        podSpecPatch: 'containers: [{name: main, volumeMounts: [{name: other, mountPath: /other}]}]',
      });
      expect(step).toMatchObject({ phase: 'Succeeded', values: { word: 'hello' } });
    });
  });

  describe('a container step', () => {
    test('that needs nothing is a plain pod, whose log argo shows and which argo retries', async () => {
      const container = sh('echo "try with $WORD"; [ "$WORD" = luck ] || exit 7', {
        env: [
          { name: 'WORD', valueFrom: { configMapKeyRef: { name: 'luck', key: 'word', optional: true } } },
        ],
      });
      expect(await run('plain', { container })).toMatchObject({
        phase: 'Failed',
        message: 'main: Error (exit code 7)',
        exitCode: '7',
        hostNodeName: expect.any(String),
      });
      const [{ spec }] = await podsOf('plain');
      expect([spec.initContainers, spec.containers.length]).toEqual([undefined, 1]);
      await kubectl('create configmap luck --from-literal=word=luck');
      await cluster.run([argo, 'retry', 'plain', '-n', 'default']);
      await eventually(async () =>
        expect(await stepOf('plain')).toMatchObject({ phase: 'Succeeded', exitCode: '0' }),
      );
      expect(await cluster.run([argo, 'logs', 'plain', '-n', 'default', '--no-color'])).toMatch(
        /^plain-it-\d+: try with luck\n$/,
      );
    });

    test('gives its result and files, less one newline', async () => {
      const source = String.raw`printf 'a\n\n'; echo noise >&2; echo 'é $(HOME) $$' >'/tmp/a $b'; : >/tmp/empty`;
      const outputs = files({
        odd: '/tmp/a $b',
        empty: '/tmp/empty',
        absent: { path: '/none', default: 'fallback' },
      });
      const step = await run(
        'small',
        { script: { image: busyboxImage, command: ['sh'], source }, outputs },
        { result },
      );
      expect(step).toMatchObject({
        phase: 'Succeeded',
        result: 'a\n',
        values: { odd: 'é $(HOME) $$', empty: '', absent: 'fallback' },
      });
      expect(await logOf('small')).not.toContain('belay-report');
    });

    test('gives the end of a large result if asked to, and a large file, within 32Mi', async () => {
      const container = sh('seq 100000; seq 40000 >/tmp/big', { resources: { limits: { memory: '32Mi' } } });
      const step = await run(
        'large',
        { container, outputs: files({ big: '/tmp/big' }), annotations: { 'belay/result': 'tail' } },
        { result },
      );
      const numbers = Array.from({ length: 100_000 }, (_, index) => index + 1);
      expect(step.phase).toBe('Succeeded');
      expect(step.result === numbers.join('\n').slice(-256 * 1024)).toBe(true);
      expect(step.values.big === numbers.slice(0, 40_000).join('\n')).toBe(true);
      expect(await logOf('large', 'wait')).toMatch(/^(belay-report-v2 \S+\n)+$/);
    });

    test('is an Error if its result is used and too large', async () => {
      expect(await run('cut', { container: sh('seq 100000') }, { result })).toMatchObject({
        phase: 'Error',
        message: expect.stringMatching(/result is larger than the limit of 256 KiB.*belay\/result: tail/),
      });
    });

    test("has Argo's variables and is not process 1, though its pod is plain", async () => {
      const container = sh('env | grep -q "^ARGO_WORKFLOW_NAME=expectant" && kill $$$$; exit 0');
      expect(await run('expectant', { container })).toMatchObject({ phase: 'Failed', exitCode: '143' });
    });

    test('reports its progress', async () => {
      await create(
        workflow('progress', {
          container: sh('echo 3/10 >$ARGO_PROGRESS_FILE; until [ -f /tmp/go ]; do sleep 0.5; done'),
        }),
      );
      await eventually(async () => expect((await get('workflows/progress')).status.progress).toBe('3/10'));
      await kubectl(`exec ${(await podsOf('progress'))[0].metadata.name} -- touch /tmp/go`).catch(String);
      expect(await ended('progress')).toMatchObject({ phase: 'Succeeded', progress: '10/10' });
    });

    test('gets a long argument as a file', async () => {
      const container = sh('wc -c <"${1#@}"', { args: ['sh', 'x'.repeat(140_000)] });
      expect(await run('long', { container }, { result })).toMatchObject({
        phase: 'Succeeded',
        result: '140000',
      });
    });

    test.for([true, false])('goes on when the kubelet restarts it (wrapped: %s)', async (wrapped) => {
      const container = sh(
        '[ -f /s/tried ] || { touch /s/tried; echo first; sleep 2; exit 42; }; echo second',
        { volumeMounts: [{ name: 's', mountPath: '/s' }] },
      );
      const template = {
        container,
        volumes: [{ name: 's', emptyDir: {} }],
        podSpecPatch: 'restartPolicy: OnFailure',
      };
      const step = await run(`restarted-${wrapped}`, template, { result: wrapped });
      expect([step.phase, step.result]).toEqual(['Succeeded', wrapped ? 'second' : undefined]);
    });

    test('runs a set of containers in order, tries them again, and reads the files of main last', async () => {
      const containers = [
        { name: 'main', dependencies: ['a'], ...sh('echo main >>/w/order') },
        { name: 'a', ...sh('echo a >>/w/order; [ $(wc -l </w/order) = 2 ]') },
        { name: 'z', dependencies: ['main'], ...sh('echo z >>/w/order') },
      ];
      const containerSet = {
        containers,
        volumeMounts: [{ name: 'w', mountPath: '/w' }],
        retryStrategy: { retries: 2 },
      };
      const step = await run('set', {
        containerSet,
        volumes: [{ name: 'w', emptyDir: {} }],
        outputs: files({ order: '/w/order' }),
      });
      expect(step).toMatchObject({ phase: 'Succeeded', values: { order: 'a\na\nmain\nz' } });
    });

    test('fails with the first container of a set that does, and runs none that depends on it', async () => {
      const containers = [
        { name: 'a', ...sh('exit 3') },
        { name: 'b', dependencies: ['a'], ...sh('echo ran') },
        { name: 'c', ...sh('true') },
      ];
      expect(await run('bad-set', { containerSet: { containers } })).toMatchObject({
        phase: 'Failed',
        exitCode: '3',
      });
      const nodes = Object.values<{ displayName: string; phase: string }>(
        (await get('workflows/bad-set')).status.nodes,
      );
      expect(Object.fromEntries(nodes.map(({ displayName, phase }) => [displayName, phase]))).toMatchObject({
        a: 'Failed',
        b: 'Failed',
        c: 'Succeeded',
      });
      expect(await logOf('bad-set', 'b')).toBe('');
    });

    test('gives its files and its own last words after a failure, in a pod that runs as root', async () => {
      const container = sh('echo kept >/tmp/f; echo sorry >/dev/termination-log; exit 3');
      const template = { container, outputs: files({ f: '/tmp/f' }), securityContext: { runAsUser: 0 } };
      expect(await run('failing', template)).toMatchObject({
        phase: 'Failed',
        message: 'main: Error (exit code 3): sorry',
        exitCode: '3',
        values: { f: 'kept' },
      });
    });

    test('is an Error without a file that has no default', async () => {
      expect(await run('missing', { container: sh('true'), outputs: files({ f: '/none' }) })).toMatchObject({
        phase: 'Error',
        message: expect.stringContaining('no readable file at /none'),
      });
    });

    test('is wrapped in an image with no shell, as any user, on a read-only root', async () => {
      const securityContext = {
        runAsUser: 1234,
        runAsNonRoot: true,
        readOnlyRootFilesystem: true,
        allowPrivilegeEscalation: false,
        capabilities: { drop: ['ALL'] },
      };
      const container = {
        image: bareImage,
        command: ['/echo'],
        args: ['a  b', '*'],
        securityContext,
        resources: { limits: { memory: '32Mi' } },
      };
      expect(await run('bare', { container }, { result })).toMatchObject({
        phase: 'Succeeded',
        result: 'a  b *',
      });
    });

    test.for([
      ['listed', listedImage, 'from the setting'],
      ['unlisted', bareImage, 'from the image'],
    ] as const)('with no command gives a result from an image that is %s', async ([name, image, said]) => {
      expect(await run(name, { container: { image } }, { result })).toMatchObject({
        phase: 'Succeeded',
        result: said,
      });
    });

    test('with no known command cannot give a file', async () => {
      expect(
        await run('no-command', { container: { image: bareImage }, outputs: files({ f: '/f' }) }),
      ).toMatchObject({
        phase: 'Error',
        message: expect.stringContaining("add its image to the 'images' setting"),
      });
    });

    test.for([true, false])('exits 64 when its command is not there (wrapped: %s)', async (wrapped) => {
      const container = { image: bareImage, command: ['ls'] };
      expect(await run(`not-found-${wrapped}`, { container }, { result: wrapped })).toMatchObject({
        phase: 'Failed',
        exitCode: '64',
        message: expect.stringMatching(/ls.*executable file not found/),
      });
    });

    test.for([true, false])('says OOMKilled (wrapped: %s)', async (wrapped) => {
      // The runtime hears of the kill on the side, and misses it if the container is very young.
      const container = sh('sleep 2; exec tail /dev/zero', { resources: { limits: { memory: '32Mi' } } });
      expect(await run(`oom-${wrapped}`, { container }, { result: wrapped })).toMatchObject({
        phase: 'Failed',
        message: 'main: OOMKilled (exit code 137)',
      });
    });

    test.for([
      [
        'unplaced',
        { container: runsUntilSigterm, nodeSelector: { disk: 'none' } },
        'Unschedulable: 0/1 nodes',
      ],
      [
        'unpulled',
        { container: { image: 'localhost/none:1', imagePullPolicy: 'Never' } },
        'ErrImageNeverPull',
      ],
    ] as const)('that is %s says why, and a stop deletes its pod', async ([name, template, words]) => {
      await create(workflow(name, template));
      await stepSays(name, words);
      expect((await stepOf(name)).phase).toBe('Pending');
      await stop(name);
      expect((await ended(name)).phase).toBe('Failed');
      await eventually(async () => expect(await podsOf(name)).toEqual([]));
    });

    test('has its init containers, sidecars, volumes and variables', async () => {
      const container = sh(
        'until [ -f /work/side ]; do sleep 0.2; done; cat /work/init /work/side; echo "$0"',
        {
          args: ['$(WORD) $$(WORD)'],
          env: [{ name: 'WORD', value: 'one\ntwo' }],
          volumeMounts: [{ name: 'work', mountPath: '/work' }],
        },
      );
      const sidecar = sh(
        'trap "exit 143" TERM; echo side >/work/s; mv /work/s /work/side; sleep 1000 & wait',
      );
      const template = {
        container,
        initContainers: [{ name: 'init', mirrorVolumeMounts: true, ...sh('echo init >/work/init') }],
        sidecars: [{ name: 'side', mirrorVolumeMounts: true, ...sidecar }],
      };
      const step = await run('company', template, {
        result,
        spec: { volumes: [{ name: 'work', emptyDir: {} }] },
      });
      expect(step).toMatchObject({ phase: 'Succeeded', result: 'init\nside\none\ntwo $(WORD)' });
      await podEnds('company');
    });

    test('keeps variables whose names a shell would drop', async () => {
      const container = {
        image: busyboxImage,
        command: ['env'],
        env: [{ name: 'discovery.type', value: 'a b' }],
      };
      expect((await run('dotted', { container }, { result })).result?.split('\n')).toContain(
        'discovery.type=a b',
      );
    });

    test('ignores no signal under the wrapper, and may signal its own group', async () => {
      const container = sh(
        'grep SigIgn /proc/$$$$/status | cut -c24; trap "echo caught" INT TERM; kill -INT 0; sleep 1',
      );
      const step = await run('signals', { container }, { result });
      // The shell ignores SIGQUIT of its own accord, which is the 4.
      expect(step).toMatchObject({ phase: 'Succeeded', result: expect.stringMatching(/^[04]\ncaught/) });
    });

    test('fails with its init container', async () => {
      const template = {
        container: runsUntilSigterm,
        initContainers: [{ name: 'prepare', ...sh('exit 2') }],
      };
      expect(await run('bad-init', template)).toMatchObject({
        phase: 'Failed',
        message: 'prepare: Error (exit code 2)',
      });
    });

    test.for([{ activeDeadlineSeconds: 10 }, { timeout: '10s' }])(
      'fails after %o, though it then exits 0',
      async (limit) => {
        const name = Object.keys(limit).join().toLowerCase();
        expect(
          await run(name, {
            container: runsUntilSigterm,
            ...limit,
            podSpecPatch: 'terminationGracePeriodSeconds: 2',
          }),
        ).toMatchObject({
          phase: 'Failed',
          message: expect.stringContaining('Step exceeded its deadline'),
        });
      },
    );

    test('is an Error when its pod is deleted, though it then exits 0', async () => {
      await create(workflow('deleted', { container: runsUntilSigterm }));
      await logSays('deleted', 'begun');
      await kubectl(`delete pod/${(await podsOf('deleted'))[0].metadata.name} --wait=false`);
      expect(await ended('deleted')).toMatchObject({ phase: 'Error', message: 'pod deleted' });
    });

    test('gets SIGTERM through the wrapper on a stop, and keeps its log', async () => {
      await create(workflow('stopped', { container: runsUntilSigterm }, { result }));
      await logSays('stopped', 'begun');
      await eventually(async () => expect((await stepOf('stopped')).phase).toBe('Running'));
      await stop('stopped');
      expect(await ended('stopped')).toMatchObject({
        phase: 'Failed',
        message: "Stopped with strategy 'Stop'",
      });
      await podEnds('stopped');
      expect(await logOf('stopped')).toBe('begun\nleaving\n');
    });

    test('is taken up by the successor of a killed controller', async () => {
      const killed = await controller('--instance-id=mortal');
      const labels = { [instanceLabel]: 'mortal' };
      const container = sh('echo begun; until [ -f /tmp/go ]; do sleep 0.5; done; echo done; sleep 1');
      await create(workflow('adopted', { container }, { result, labels }));
      await logSays('adopted', 'begun');
      const [{ metadata }] = await podsOf('adopted');
      await killed.stop();
      await kubectl(`exec ${metadata.name} -c main -- touch /tmp/go`);
      await controller('--instance-id=mortal');
      expect(await ended('adopted')).toMatchObject({ phase: 'Succeeded', result: 'begun\ndone' });
      expect(await podsOf('adopted')).toMatchObject([{ metadata: { uid: metadata.uid } }]);
    });
  });

  describe('belay run', () => {
    const belay = (document: ReturnType<typeof workflow>) =>
      cluster.start([
        process.execPath,
        launcher,
        'run',
        fileOf(document),
        '--executor-image',
        executorImage,
        '-o',
        'json',
      ]);
    const leavesNoPod = (name: string) => eventually(async () => expect(await podsOf(name)).toEqual([]));

    test('runs a pod, shows its log but not the report, and leaves none', async () => {
      const { status, stdout, stderr } = await belay(
        workflow('local', { container: sh('seq 3000; echo aside >&2') }, { result }),
      ).ended;
      expect(status, stderr).toBe(0);
      expect(stderr).toMatch(/it \| 3000\n/);
      expect(stderr).toContain('it | aside');
      expect(stderr).not.toContain('belay-report');
      expect(JSON.parse(stdout).status.nodes.local.outputs.parameters[0].value).toMatch(/^1\n[^]*\n3000$/);
      await leavesNoPod('local');
    });

    test('shows the log as it comes, and leaves no pod after Ctrl-C', async () => {
      const running = belay(workflow('interrupted', { container: runsUntilSigterm }));
      await running.waitForLog(/it \| begun/);
      signalProgram(running, 'SIGINT');
      const { status, stdout } = await running.ended;
      expect([status, JSON.parse(stdout).status.phase]).toEqual([1, 'Failed']);
      await leavesNoPod('interrupted');
    });
  });
});

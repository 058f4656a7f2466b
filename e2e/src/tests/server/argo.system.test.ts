import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { scratchFolder } from '../../harness/belay.fixture.ts';
import { nodeOf } from '../../harness/namespace.fixture.ts';
import { create, gate, pause, sequence } from '../../harness/specs.fixture.ts';
import { document, namespaceWithToken, sh } from './server.fixture.ts';

const fine = { status: 0 };

describe.concurrent("Argo's CLI, through the server", () => {
  test('submits, waits, lists, gets and reads logs', async ({ expect }) => {
    const ns = await namespaceWithToken();
    const spec = sequence({ greet: sh('echo hello; echo "<b>world</b>"'), note: create('note') });
    expect(await ns.argo('submit - --wait', { stdin: document('first', spec) })).toMatchObject(fine);
    expect((await ns.argo('list')).stdout).toMatch(/^first +Succeeded/m);
    expect((await ns.argo('list --running -o name')).stdout).not.toContain('first');
    expect((await ns.argo('get @latest --no-color')).stdout).toMatch(/✔ greet.*\n.*✔ note/);
    expect((await ns.argo('logs first --no-color')).stdout).toMatch(
      /^first-greet-\d+: hello\nfirst-greet-\d+: <b>world<\/b>\n$/,
    );
    expect((await ns.argo('logs first --no-color --grep ^hel')).stdout).toMatch(/^\S+: hello\n$/);
    expect((await ns.find('Workflow', 'first')).metadata.labels['workflows.argoproj.io/creator']).toContain(
      '-user-',
    );
    expect(await ns.argo('delete first')).toMatchObject(fine);
    expect((await ns.argo('get first')).stderr).toContain('not found');
  });

  test('follows the logs of pods that start later, to the end', async ({ expect }) => {
    const ns = await namespaceWithToken();
    const stdin = document('two', sequence({ one: sh('echo 1'), two: sh('echo 2') }));
    const { status, stdout, stderr } = await ns.argo('submit - --log', { stdin });
    expect(status, stderr).toBe(0);
    expect(stdout).toMatch(/two-one-\d+: 1.*two-two-\d+: 2/s);
  });

  test('stops, and then retries from the step that failed', async ({ expect }) => {
    const ns = await namespaceWithToken();
    await ns.make('ConfigMap', 'door');
    await ns.submit('job', sequence({ once: create('once-'), door: gate('door'), after: create('after') }));
    await ns.reaches('job', 'door');
    const waiting = await ns.startArgo('wait job');
    expect(await ns.argo('stop job')).toMatchObject(fine);
    expect(await waiting.ended).toMatchObject({ status: 1, stdout: expect.stringContaining('job Failed') });
    expect((await ns.argo('stop job')).stderr).toContain('cannot shutdown a completed workflow');

    await ns.setGate('door', 'open');
    expect(await ns.argo('retry job --wait')).toMatchObject(fine);
    expect(await ns.names('ConfigMap')).toEqual(['after', 'door', expect.stringMatching(/^once-/)]);
  });

  test('retries a pod with another parameter, and resubmits', async ({ expect }) => {
    const ns = await namespaceWithToken();
    const parameters = [{ name: 'code', value: '1' }];
    await ns.run(
      'flaky',
      sequence(
        { once: create('once-'), exit: sh('exit {{workflow.parameters.code}}') },
        { arguments: { parameters } },
      ),
    );
    expect(await ns.argo('resubmit flaky --memoized -p code=0 --wait')).toMatchObject(fine);
    expect(await ns.argo('retry flaky -p code=0 --wait')).toMatchObject(fine);
    expect(await ns.names('ConfigMap')).toHaveLength(1);
    expect(await ns.argo('resubmit flaky --wait')).toMatchObject(fine);
    expect(await ns.names('ConfigMap')).toHaveLength(2);
  });

  test('suspends, supplies an output, resumes and terminates', async ({ expect }) => {
    const ns = await namespaceWithToken();
    const ask = { ...pause, outputs: { parameters: [{ name: 'colour', valueFrom: { supplied: {} } }] } };
    await ns.submit('asks', sequence({ ask, hold: pause, bye: create('bye') }, { onExit: 'bye' }));
    await ns.reaches('asks', 'ask');
    expect(await ns.argo('suspend asks')).toMatchObject(fine);
    expect((await ns.argo('resume asks')).stderr).toContain("'colour' has not been set");
    expect(
      await ns.argo('node set asks --output-parameter colour=red --node-field-selector displayName=ask'),
    ).toMatchObject(fine);
    expect(await ns.argo('resume asks')).toMatchObject(fine);
    expect(nodeOf(await ns.reaches('asks', 'hold'), 'ask')).toMatchObject({
      message: expect.stringContaining('Resumed by: map[User:system:serviceaccount:'),
      outputs: { parameters: [{ name: 'colour', value: 'red' }] },
    });
    expect(await ns.argo('terminate asks')).toMatchObject(fine);
    expect((await ns.ended('asks')).status.phase).toBe('Failed');
    expect(await ns.names('ConfigMap')).toEqual([]);
  });

  test('lists templates and cron workflows, and submits from them', async ({ expect }) => {
    const ns = await namespaceWithToken();
    const spec = sequence(
      { make: create('{{workflow.parameters.name}}') },
      { arguments: { parameters: [{ name: 'name', value: 'usual' }] } },
    );
    await ns.make('WorkflowTemplate', 'maker', { spec });
    await ns.make('CronWorkflow', 'yearly', {
      spec: { schedules: ['0 0 1 1 *'], suspend: true, workflowSpec: spec },
    });
    expect((await ns.argo('template list')).stdout).toContain('maker');
    expect((await ns.argo('cron get yearly')).stdout).toContain('0 0 1 1 *');
    expect(await ns.argo('submit --from wftmpl/maker -p name=chosen --wait')).toMatchObject(fine);
    expect(await ns.argo('submit --from cronwf/yearly --wait')).toMatchObject(fine);
    expect(await ns.names('ConfigMap')).toEqual(['chosen', 'usual']);
    expect((await ns.argo('cluster-template list')).stderr).toContain('forbidden');
    expect((await ns.argo('version')).stdout).toContain('+belay');
  });

  test('creates, changes and deletes templates and cron workflows', async ({ expect, onTestFinished }) => {
    const ns = await namespaceWithToken();
    const folder = scratchFolder({ onTestFinished });
    const template = (spec: object) => ({ stdin: document('kept', spec, 'WorkflowTemplate') });
    const file = (spec: object, kind: string) => {
      writeFileSync(join(folder, kind), document('kept', spec, kind));
      return join(folder, kind);
    };
    const idle = sequence({ wait: pause });
    expect((await ns.argo('template lint -', template({ ...idle, entrypoint: 'mian' }))).stdout).toContain(
      'mian',
    );
    expect(await ns.argo(`template create ${file(idle, 'WorkflowTemplate')}`)).toMatchObject(fine);
    expect(
      await ns.argo(`template update ${file({ ...idle, parallelism: 3 }, 'WorkflowTemplate')}`),
    ).toMatchObject(fine);
    expect((await ns.find('WorkflowTemplate', 'kept')).spec.parallelism).toBe(3);

    const cron = (schedule: string) =>
      file(
        { schedules: [schedule], workflowSpec: { workflowTemplateRef: { name: 'kept' } } },
        'CronWorkflow',
      );
    expect((await ns.argo(`cron create ${cron('yearly')}`)).stderr).toContain('schedules');
    expect(await ns.argo(`cron create ${cron('0 0 1 1 *')}`)).toMatchObject(fine);
    expect(await ns.argo('cron suspend kept')).toMatchObject(fine);
    expect((await ns.find('CronWorkflow', 'kept')).spec.suspend).toBe(true);
    for (const kind of ['cron', 'template']) expect(await ns.argo(`${kind} delete kept`)).toMatchObject(fine);
    expect([await ns.names('CronWorkflow'), await ns.names('WorkflowTemplate')]).toEqual([[], []]);
  });

  test('lints, and creates nothing that is wrong', async ({ expect }) => {
    const ns = await namespaceWithToken();
    const stdin = document('wrong', { ...sequence({ wait: pause }), entrypoint: 'mian' });
    expect(await ns.argo('lint -', { stdin })).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('mian'),
    });
    expect(await ns.argo('submit -', { stdin })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('mian'),
    });
    const right = { stdin: document('right', sequence({ wait: pause })) };
    expect(await ns.argo('lint -', right)).toMatchObject(fine);
    expect(await ns.argo('submit - --server-dry-run -o json', right)).toMatchObject(fine);
    expect(await ns.names('Workflow')).toEqual([]);
  });
});

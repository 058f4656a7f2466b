import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { scratchFolder } from '../../harness/belay.fixture.ts';
import { create, gate, inTurn, pause } from '../controller/specs.fixture.ts';
import { nodeOf } from '../controller/tenant.fixture.ts';
import { document, openSite, sh } from './site.fixture.ts';

const fine = { status: 0 };

describe.concurrent("Argo's CLI, through the server", () => {
  test('submits, waits, lists, gets and reads logs', async ({ expect }) => {
    const site = await openSite();
    const spec = inTurn({ greet: sh('echo hello; echo "<b>world</b>"'), note: create('note') });
    expect(await site.argo('submit - --wait', { stdin: document('first', spec) })).toMatchObject(fine);
    expect((await site.argo('list')).stdout).toMatch(/^first +Succeeded/m);
    expect((await site.argo('list --running -o name')).stdout).not.toContain('first');
    expect((await site.argo('get @latest --no-color')).stdout).toMatch(/✔ greet.*\n.*✔ note/);
    expect((await site.argo('logs first --no-color')).stdout).toMatch(
      /^first-greet-\d+: hello\nfirst-greet-\d+: <b>world<\/b>\n$/,
    );
    expect((await site.argo('logs first --no-color --grep ^hel')).stdout).toMatch(/^\S+: hello\n$/);
    expect((await site.find('Workflow', 'first')).metadata.labels['workflows.argoproj.io/creator']).toContain(
      '-user-',
    );
    expect(await site.argo('delete first')).toMatchObject(fine);
    expect((await site.argo('get first')).stderr).toContain('not found');
  });

  test('follows the logs of pods that start later, to the end', async ({ expect }) => {
    const site = await openSite();
    const stdin = document('two', inTurn({ one: sh('echo 1'), two: sh('echo 2') }));
    const { status, stdout, stderr } = await site.argo('submit - --log', { stdin });
    expect(status, stderr).toBe(0);
    expect(stdout).toMatch(/two-one-\d+: 1.*two-two-\d+: 2/s);
  });

  test('stops, and then retries from the step that failed', async ({ expect }) => {
    const site = await openSite();
    await site.make('ConfigMap', 'door');
    await site.submit('job', inTurn({ once: create('once-'), door: gate('door'), after: create('after') }));
    await site.reaches('job', 'door');
    const waiting = await site.startArgo('wait job');
    expect(await site.argo('stop job')).toMatchObject(fine);
    expect(await waiting.ended).toMatchObject({ status: 1, stdout: expect.stringContaining('job Failed') });
    expect((await site.argo('stop job')).stderr).toContain('cannot shutdown a completed workflow');

    await site.setGate('door', 'open');
    expect(await site.argo('retry job --wait')).toMatchObject(fine);
    expect(await site.names('ConfigMap')).toEqual(['after', 'door', expect.stringMatching(/^once-/)]);
  });

  test('retries a pod with another parameter, and resubmits', async ({ expect }) => {
    const site = await openSite();
    const parameters = [{ name: 'code', value: '1' }];
    await site.run(
      'flaky',
      inTurn(
        { once: create('once-'), exit: sh('exit {{workflow.parameters.code}}') },
        { arguments: { parameters } },
      ),
    );
    expect(await site.argo('resubmit flaky --memoized -p code=0 --wait')).toMatchObject(fine);
    expect(await site.argo('retry flaky -p code=0 --wait')).toMatchObject(fine);
    expect(await site.names('ConfigMap')).toHaveLength(1);
    expect(await site.argo('resubmit flaky --wait')).toMatchObject(fine);
    expect(await site.names('ConfigMap')).toHaveLength(2);
  });

  test('suspends, supplies an output, resumes and terminates', async ({ expect }) => {
    const site = await openSite();
    const ask = { ...pause, outputs: { parameters: [{ name: 'colour', valueFrom: { supplied: {} } }] } };
    await site.submit('asks', inTurn({ ask, hold: pause, bye: create('bye') }, { onExit: 'bye' }));
    await site.reaches('asks', 'ask');
    expect(await site.argo('suspend asks')).toMatchObject(fine);
    expect((await site.argo('resume asks')).stderr).toContain("'colour' has not been set");
    expect(
      await site.argo('node set asks --output-parameter colour=red --node-field-selector displayName=ask'),
    ).toMatchObject(fine);
    expect(await site.argo('resume asks')).toMatchObject(fine);
    expect(nodeOf(await site.reaches('asks', 'hold'), 'ask')).toMatchObject({
      message: expect.stringContaining('Resumed by system:serviceaccount:'),
      outputs: { parameters: [{ name: 'colour', value: 'red' }] },
    });
    expect(await site.argo('terminate asks')).toMatchObject(fine);
    expect((await site.ended('asks')).status.phase).toBe('Failed');
    expect(await site.names('ConfigMap')).toEqual([]);
  });

  test('lists templates and cron workflows, and submits from them', async ({ expect }) => {
    const site = await openSite();
    const spec = inTurn(
      { make: create('{{workflow.parameters.name}}') },
      { arguments: { parameters: [{ name: 'name', value: 'usual' }] } },
    );
    await site.make('WorkflowTemplate', 'maker', { spec });
    await site.make('CronWorkflow', 'yearly', {
      spec: { schedules: ['0 0 1 1 *'], suspend: true, workflowSpec: spec },
    });
    expect((await site.argo('template list')).stdout).toContain('maker');
    expect((await site.argo('cron get yearly')).stdout).toContain('0 0 1 1 *');
    expect(await site.argo('submit --from wftmpl/maker -p name=chosen --wait')).toMatchObject(fine);
    expect(await site.argo('submit --from cronwf/yearly --wait')).toMatchObject(fine);
    expect(await site.names('ConfigMap')).toEqual(['chosen', 'usual']);
    expect((await site.argo('cluster-template list')).stderr).toContain('forbidden');
    expect((await site.argo('version')).stdout).toContain('+belay');
  });

  test('creates, changes and deletes templates and cron workflows', async ({ expect, onTestFinished }) => {
    const site = await openSite();
    const folder = scratchFolder({ onTestFinished });
    const template = (spec: object) => ({ stdin: document('kept', spec, 'WorkflowTemplate') });
    const file = (spec: object, kind: string) => {
      writeFileSync(join(folder, kind), document('kept', spec, kind));
      return join(folder, kind);
    };
    const idle = inTurn({ wait: pause });
    expect((await site.argo('template lint -', template({ ...idle, entrypoint: 'mian' }))).stdout).toContain(
      'mian',
    );
    expect(await site.argo(`template create ${file(idle, 'WorkflowTemplate')}`)).toMatchObject(fine);
    expect(
      await site.argo(`template update ${file({ ...idle, parallelism: 3 }, 'WorkflowTemplate')}`),
    ).toMatchObject(fine);
    expect((await site.find('WorkflowTemplate', 'kept')).spec.parallelism).toBe(3);

    const cron = (schedule: string) =>
      file(
        { schedules: [schedule], workflowSpec: { workflowTemplateRef: { name: 'kept' } } },
        'CronWorkflow',
      );
    expect((await site.argo(`cron create ${cron('yearly')}`)).stderr).toContain('schedules');
    expect(await site.argo(`cron create ${cron('0 0 1 1 *')}`)).toMatchObject(fine);
    expect(await site.argo('cron suspend kept')).toMatchObject(fine);
    expect((await site.find('CronWorkflow', 'kept')).spec.suspend).toBe(true);
    for (const kind of ['cron', 'template'])
      expect(await site.argo(`${kind} delete kept`)).toMatchObject(fine);
    expect([await site.names('CronWorkflow'), await site.names('WorkflowTemplate')]).toEqual([[], []]);
  });

  test('lints, and creates nothing that is wrong', async ({ expect }) => {
    const site = await openSite();
    const stdin = document('wrong', { ...inTurn({ wait: pause }), entrypoint: 'mian' });
    expect(await site.argo('lint -', { stdin })).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('mian'),
    });
    expect(await site.argo('submit -', { stdin })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('mian'),
    });
    const right = { stdin: document('right', inTurn({ wait: pause })) };
    expect(await site.argo('lint -', right)).toMatchObject(fine);
    expect(await site.argo('submit - --server-dry-run -o json', right)).toMatchObject(fine);
    expect(await site.names('Workflow')).toEqual([]);
  });
});

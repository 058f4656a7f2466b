import { describe, expect, test } from 'vitest';
import { nodeHash } from '../../status/node-id.ts';
import { begin, simulate } from '../simulation.fixture.ts';
import { NodeTree } from './node-tree.ts';

describe('node ids', () => {
  test.each([
    ['wf[0]', 511703626],
    ['wf[0].a', 3986212215],
    ['wf.A(0)', 857799608],
    ['wf[0].a(0:é)', 3445514274],
  ])('%s hashes to %d', (name, hash) => {
    expect(nodeHash(name)).toBe(hash);
  });

  test('two names with one hash get two nodes', () => {
    const names = ['costarring', 'liquid'];
    expect(new Set(names.map(nodeHash)).size).toBe(1);
    const tree = new NodeTree('wf', [], { now: 0 });
    for (const name of names) tree.ensure({ name, boundary: undefined, after: () => [] }, { type: 'Pod' });
    expect(Object.values(tree.snapshot()).map(({ name }) => name)).toEqual(names);
  });
});

describe('the stored workflow', () => {
  const oneStep = `templates: [{name: main, steps: [[{name: a, template: echo, arguments: {parameters: [{name: text, value: hi}]}}]]}]`;

  test('has the fields that Argo writes', async () => {
    const { engine } = await simulate(oneStep);
    const common = {
      phase: 'Succeeded',
      templateScope: 'local/wf',
      startedAt: '2024-03-05T15:00:00Z',
      finishedAt: '2024-03-05T15:00:01Z',
    };
    expect(engine.snapshot()).toEqual({
      labels: { 'workflows.argoproj.io/phase': 'Succeeded', 'workflows.argoproj.io/completed': 'true' },
      annotations: { 'workflows.argoproj.io/pod-name-format': 'v2', 'belay/attempt': '1' },
      status: {
        phase: 'Succeeded',
        startedAt: common.startedAt,
        finishedAt: common.finishedAt,
        progress: '1/1',
        conditions: [{ type: 'Completed', status: 'True' }],
        nodes: {
          wf: {
            ...common,
            id: 'wf',
            name: 'wf',
            displayName: 'wf',
            type: 'Steps',
            templateName: 'main',
            children: ['wf-511703626'],
            outboundNodes: ['wf-3986212215'],
          },
          'wf-511703626': {
            ...common,
            id: 'wf-511703626',
            name: 'wf[0]',
            displayName: '[0]',
            type: 'StepGroup',
            boundaryID: 'wf',
            children: ['wf-3986212215'],
          },
          'wf-3986212215': {
            ...common,
            id: 'wf-3986212215',
            name: 'wf[0].a',
            displayName: 'a',
            type: 'Pod',
            templateName: 'echo',
            boundaryID: 'wf',
            progress: '1/1',
            inputs: { parameters: [{ name: 'text', value: 'hi' }] },
            outputs: { parameters: [{ name: 'text', value: 'hi' }], exitCode: '0' },
          },
        },
      },
    });
  });

  test('is not complete while it runs', async () => {
    const { labels, status } = (await begin(oneStep)).engine.snapshot();
    expect(labels['workflows.argoproj.io/completed']).toBe('false');
    expect(status).toMatchObject({
      phase: 'Running',
      progress: '0/1',
      finishedAt: undefined,
      conditions: undefined,
    });
  });

  test('shows what a step waits for, until it ends', async () => {
    const run = await begin('entrypoint: ok');
    run.send({ type: 'progress', node: 'wf', message: 'waiting for Ready' });
    expect(run.stored.get('wf')?.message).toBe('waiting for Ready');
    expect(run.finish().node('wf').message).toBeUndefined();
  });

  test('ignores news that is late, repeated or about no step', async () => {
    const run = await begin(
      'templates: [{name: main, steps: [[{name: a, template: ok}], [{name: b, template: hang}]]}]',
    );
    const before = run.until(1000).status;
    for (const node of [run.node('wf[0].a').id, 'wf', 'nobody']) {
      run.send({ type: 'progress', node, message: 'late' }).send({ type: 'finished', node, phase: 'Failed' });
    }
    expect(run.status).toEqual(before);
  });

  test('takes a display name from the annotation, on a Retry node too', async () => {
    const run = await simulate(`
      templates:
        - name: main
          annotations: {workflows.argoproj.io/display-name: 'Deploy {{workflow.namespace}}'}
          retryStrategy: {limit: 1}
          resource: {action: create, manifest: ok}`);
    expect(run.nodes.map(({ displayName }) => displayName)).toEqual(['Deploy apps', 'Deploy apps']);
  });
});

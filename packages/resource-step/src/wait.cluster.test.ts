import { parseCondition } from '@belay/conditions';
import { BelayError } from '@belay/core';
import { describe, expect, onTestFinished, test } from 'vitest';
import { admin, configMap, gooseKind, workspace } from './cluster.fixture.ts';
import { waitForObject } from './index.ts';

const { namespace, target, start, run, succeed, put, edit, remove, clientThatMay } = await workspace();
const conditions = { successCondition: 'data.state == done', failureCondition: 'data.state == broken' };
const state = (value: string) => ({ data: { state: value } });
const read = { state: '{.data.state}' };
const states = { states: '{.items[*].data.state}' };
const creating = (name: string) =>
  start({ action: 'create', manifest: configMap(name, { state: 'new' }), ...conditions, read });

test('says what it sees until the condition holds', async () => {
  const { done, says } = creating('a');
  await says('new');
  await edit('a', state('busy'));
  await says('busy');
  await edit('a', state('done'));
  const line = (seen: string) =>
    expect.stringMatching(`^ConfigMap ${namespace}/a: waiting for data.state.*saw.*${seen}`);
  expect(await done).toEqual({
    outputs: { state: 'done' },
    secrets: [],
    progress: [line('new'), line('busy')],
    warnings: [],
  });
});

test('fails with the outputs of the state that failed', async () => {
  const { done, says } = creating('b');
  await says('new');
  await edit('b', state('broken'));
  expect(await done).toMatchObject({
    error: {
      code: 'ConditionFailed',
      message: expect.stringMatching(/\/b: failure condition .* evaluated true/),
    },
    outputs: { state: 'broken' },
  });
});

test('an object that is deleted fails the wait, even if another takes its name', async () => {
  const { done, says } = creating('c');
  await says('new');
  await remove('c');
  await put(configMap('c', { state: 'done' }));
  expect(await done).toMatchObject({ error: { code: 'ObjectDeleted' }, outputs: { state: 'new' } });
});

test.each([
  [new BelayError('TimedOut', 'too late'), 'TimedOut'],
  [undefined, 'Interrupted'],
])('a stop (%s) ends the wait', async (reason, code) => {
  const { done, says, stop } = creating(code.toLowerCase());
  await says('new');
  stop.abort(reason);
  expect(await done).toMatchObject({ error: { code }, outputs: { state: 'new' } });
});

test('a failure condition alone is checked once', async () => {
  const { warnings } = await succeed({
    action: 'create',
    manifest: configMap('d'),
    failureCondition: 'data',
  });
  expect(warnings).toEqual([expect.stringContaining('checked once')]);
});

test('waits with no right but to get', async () => {
  const client = await clientThatMay('get');
  onTestFinished(() => client.close());
  await put(configMap('e'));
  const { done, says } = start({ action: 'get', flags: ['cm/e'], ...conditions }, { client });
  await says('waiting');
  await edit('e', state('done'));
  expect((await done).error).toBeUndefined();
});

test('an output that cannot be read fails the step, and spares the others', async () => {
  const step = { action: 'create', manifest: configMap('f', { state: 'new' }) };
  expect(await run({ ...step, read: { ...read, bad: '{.metadata.managedFields[9]}' } })).toMatchObject({
    error: { code: 'EvaluationFailed', object: `output 'bad' of ConfigMap ${namespace}/f` },
    outputs: { state: 'new' },
  });
});

test('a subresource is watched as itself', async () => {
  const labels = { app: 'a' };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'a', image: 'a' }] } };
  const spec = { replicas: 0, selector: { matchLabels: labels }, template };
  await put({ apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata: { name: 'scaled' }, spec });
  const flags = ['rs/scaled', '--subresource=scale'];
  const { done, says } = start({
    action: 'get',
    flags,
    successCondition: 'spec.replicas == 1',
    read: { kind: '{.kind}' },
  });
  await says('waiting');
  await succeed({ action: 'patch', flags, manifest: 'spec: {replicas: 1}' });
  expect(await done).toMatchObject({ outputs: { kind: 'Scale' } });
});

test('status from before a write decides nothing, but a get takes it as it is', async () => {
  const { definition, goose, type } = gooseKind();
  await put(definition, goose('g'));
  const report = (observedGeneration: number, phase: string) =>
    succeed({
      action: 'patch',
      flags: [type, 'g', '--subresource=status'],
      manifest: { status: { observedGeneration, phase } },
    });
  await report(1, 'Failed');
  const phases = { successCondition: 'status.phase == Done', failureCondition: 'status.phase == Failed' };
  const { done, says } = start({ action: 'apply', manifest: goose('g', { a: 1 }), ...phases });
  await says('observedGeneration 1 is behind generation 2');
  expect((await run({ action: 'get', manifest: goose('g'), ...phases })).error?.code).toBe('ConditionFailed');
  await report(2, 'Done');
  expect((await done).error).toBeUndefined();
});

test('ready() waits for a condition only if the kind can have one', async () => {
  const [plain, open] = [gooseKind(), gooseKind()];
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object' } } } };
  Object.assign(plain.definition.spec.versions[0], { schema });
  await put(plain.definition, open.definition);
  await succeed({ action: 'create', manifest: plain.goose('g'), successCondition: 'ready()' });

  const { done, says } = start({ action: 'create', manifest: open.goose('g'), successCondition: 'ready()' });
  await says('no Ready condition yet');
  const manifest = { status: { conditions: [{ type: 'Synced', status: 'True' }] } };
  await succeed({ action: 'patch', flags: [open.type, 'g', '--subresource=status'], manifest });
  expect((await done).error).toBeUndefined();
});

describe('several objects', () => {
  const creatingAll = (...names: string[]) =>
    start({
      action: 'create',
      documents: names.map((name) => configMap(name, { state: 'new' })),
      ...conditions,
      read: states,
    });

  test('succeed when each has', async () => {
    const names = Array.from({ length: 12 }, (_, index) => `many-${index}`);
    const { done, says } = creatingAll(...names);
    await says('; and 9 more');
    for (const name of names.slice(1)) await edit(name, state('done'));
    await edit('many-0', state('last'));
    await says('last');
    await edit('many-0', state('done'));
    expect((await done).outputs).toEqual({ states: names.map(() => 'done').join(' ') });
  });

  test('fail when any does', async () => {
    const { done, says } = creatingAll('pair-a', 'pair-b');
    await says('pair-b');
    await edit('pair-b', state('broken'));
    expect(await done).toMatchObject({
      error: { object: `ConfigMap ${namespace}/pair-b` },
      outputs: { states: 'new broken' },
    });
  });
});

describe('get', () => {
  const get = (...flags: string[]) => ({ action: 'get', flags });

  test('fails at once on a missing object, and does not call it deleted', async () => {
    const { error } = await run({ ...get('cm', 'absent'), ...conditions });
    expect(error?.message).toMatch(/^ConfigMap .*absent: Error from server \(NotFound\).*Check the name/);
  });

  test('uses defaults only when --ignore-not-found finds nothing', async () => {
    const outputs = [
      { name: 'a', jsonPath: '{.no}', default: 'd' },
      { name: 'b', jqFilter: '.kind' },
    ];
    const outputsOf = async (...flags: string[]) => (await succeed({ ...get(...flags), outputs })).outputs;
    await put(configMap('there', {}, { labels: { there: 'yes' } }));
    expect(await outputsOf('cm/absent', '--ignore-not-found')).toEqual({ a: 'd', b: '' });
    expect(await outputsOf('cm', '-lnone', '--ignore-not-found')).toEqual({ a: 'd', b: '' });
    expect(await outputsOf('cm/there', '--ignore-not-found')).toEqual({ a: '', b: 'ConfigMap' });
    expect(await outputsOf('cm', 'there', 'absent', '--ignore-not-found')).toEqual({ a: '', b: 'List' });
    expect(await outputsOf('cm', '-lnone')).toEqual({ a: '', b: 'List' });
    expect(await outputsOf('cm', '-lthere')).toEqual({ a: '', b: 'List' });
  });

  test('does not let a condition pass for want of objects', async () => {
    expect((await run({ ...get('cm', '-lnone'), ...conditions })).error?.code).toBe('NothingMatched');
  });

  test.each([
    ['late', ['cm/late']],
    ['match', ['secret,cm', '-lname=match']],
  ])('with --ignore-not-found waits for %s to appear', async (name, flags) => {
    const { done, says } = start({
      ...get(...flags, '--ignore-not-found'),
      ...conditions,
      read: { state: '{..state}' },
    });
    await says('waiting for');
    await put(configMap(name, { state: 'new' }, { labels: { name } }));
    await says('new');
    await edit(name, state('done'));
    expect((await done).outputs).toEqual({ state: 'done' });
  });
});

describe('waitForObject', () => {
  test('resolves with the object that it waited for', async () => {
    const success = await parseCondition(conditions.successCondition, 'success');
    const progress: string[] = [];
    const waiting = waitForObject(admin, await target('cm', 'w'), {
      success,
      appear: true,
      onProgress: (line) => progress.push(line),
    });
    await expect
      .poll(() => progress, { timeout: 60_000 })
      .toEqual([`ConfigMap ${namespace}/w: waiting for it to appear`]);
    await put(configMap('w', { state: 'done' }));
    expect(await waiting).toMatchObject(state('done'));
  });

  test("rejects with the server's refusal, or the signal's reason", async () => {
    const absent = await target('cm', 'absent');
    await expect(waitForObject(admin, absent, { appear: false })).rejects.toMatchObject({ status: 404 });
    const stop = new AbortController();
    const options = { appear: true, signal: stop.signal, onProgress: () => stop.abort('enough') };
    await expect(waitForObject(admin, absent, options)).rejects.toBe('enough');
  });
});

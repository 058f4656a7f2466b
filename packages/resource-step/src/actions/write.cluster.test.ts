import { listAt, textAt } from '@belay/core';
import { generatedName } from '@belay/kube';
import { beforeAll, describe, expect, test } from 'vitest';
import { configMap, gooseKind, unique, workspace } from '../cluster.fixture.ts';
import { relayed } from '../relay.fixture.ts';

const { namespace, owner, run, succeed, put, find, edit, remove } = await workspace();
const { definition, goose, type: geese } = gooseKind();
const generated = (generateName: string) => ({ ...configMap(''), metadata: { generateName } });
const writesIn = (requests: string[]) => requests.filter((line) => !line.startsWith('GET'));
const name = { name: '{.metadata.name}' };

// A definition and an object of its kind, in one manifest.
beforeAll(() => put(definition, goose('first')));

describe('create', () => {
  test('costs one request when the reply meets the condition', async () => {
    const { client, requests } = await relayed();
    await succeed({ action: 'create', manifest: configMap('warm') }, { client });
    requests.length = 0;
    const step = {
      action: 'create',
      manifest: configMap('one', { a: 'b' }),
      successCondition: 'data.a == b',
    };
    expect((await succeed({ ...step, read: name }, { client })).outputs).toEqual({ name: 'one' });
    expect(requests).toEqual([
      `POST /api/v1/namespaces/${namespace}/configmaps?fieldManager=kubectl-create&fieldValidation=Strict`,
    ]);
  });

  test("adopts its own object, and no one else's", async () => {
    const step = { action: 'create', manifest: configMap('mine'), read: { uid: '{.metadata.uid}' } };
    const first = await succeed(step, { mark: 'm' });
    expect(await find('mine')).toMatchObject({ metadata: { annotations: { 'belay/created-by': 'm' } } });
    expect((await succeed(step, { mark: 'm' })).outputs).toEqual(first.outputs);
    expect((await run(step)).error?.message).toMatch(/^ConfigMap .*\/mine: .*\(AlreadyExists\).*Use apply/);
  });

  test('makes each generated object once, though a reply is lost', async () => {
    const { client } = await relayed({ on: /^POST/, outcome: 'reply' });
    const documents = [generated('twin-'), generated('twin-')];
    const read = { names: '{.items[*].metadata.name}' };
    const { outputs, progress } = await succeed({ action: 'create', documents, read }, { client });
    const all = (await succeed({ action: 'get', flags: ['cm'], read })).outputs.names?.match(/twin-\w{5}\b/g);
    expect(all).toEqual(outputs.names?.split(' ').toSorted());
    expect(all).toHaveLength(2);
    expect(progress).toEqual([expect.stringContaining('retrying: cannot reach')]);
  });

  test('adopts its object when a quota refuses the repeat', async () => {
    const { client } = await relayed({ on: /^POST/, outcome: 'reply' }, { on: /^POST/, outcome: 422 });
    const { outputs } = await succeed(
      { action: 'create', manifest: configMap('quota'), read: name },
      { client },
    );
    expect(outputs).toEqual({ name: 'quota' });
  });

  test('moves on from a generated name that is taken, to the same one each time', async () => {
    await put(configMap(generatedName('clash-', 'm', 0, 1)));
    const step = { action: 'create', manifest: generated('clash-'), read: name };
    for (const _ of [1, 2])
      expect((await succeed(step, { mark: 'm' })).outputs.name).toBe(generatedName('clash-', 'm', 0, 2));
  });

  test('outlasts 429 and 503', async () => {
    const { client } = await relayed({ on: /^POST/, outcome: 429 }, { on: /^POST/, outcome: 503 });
    await succeed({ action: 'create', manifest: configMap('busy') }, { client });
    expect(await find('busy')).toBeDefined();
  });

  test('validates strictly unless told otherwise', async () => {
    const manifest = { ...configMap('typo'), dta: {} };
    expect((await run({ action: 'create', manifest })).error?.message).toContain('unknown field "dta"');
    const { warnings } = await succeed({ action: 'create', manifest, flags: ['--validate=warn'] });
    expect(warnings).toEqual([`ConfigMap ${namespace}/typo: unknown field "dta"`]);
  });

  test("keeps a Secret's values out of errors, and says when outputs hold them", async () => {
    const secret = {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 's' },
      stringData: { key: 'hunter2' },
    };
    const step = {
      action: 'apply',
      manifest: secret,
      successCondition: 'data.key',
      failureCondition: 'data.key',
    };
    const failed = await run({ ...step, read: { key: '{.data.key}' } });
    expect(failed).toMatchObject({
      outputs: { key: btoa('hunter2') },
      secrets: [btoa('hunter2'), 'hunter2'],
    });
    const refused = await run({ action: 'apply', manifest: { ...secret, stringData: { key: ['hunter2'] } } });
    for (const { error } of [failed, refused]) expect(error?.message).not.toMatch(/hunter2|aHVudGVy/);
  });

  test('finds a kind again after its definition has changed', async () => {
    const before = gooseKind();
    const { client } = await relayed();
    await succeed({ action: 'create', documents: [before.definition, before.goose('a')] }, { client });
    await succeed({ action: 'delete', manifest: before.definition });
    const { spec, ...rest } = before.definition;
    const names = { kind: 'Goose', plural: 'gaggle' };
    await put({ ...rest, metadata: { name: `gaggle.${before.group}` }, spec: { ...spec, names } });
    expect(await find('b', `gaggle.${before.group}`)).toBeUndefined();
    await succeed({ action: 'create', manifest: before.goose('b') }, { client });
    expect(await find('b', `gaggle.${before.group}`)).toBeDefined();
  });
});

describe('writes nothing', () => {
  const elsewhere = configMap('b', {}, { namespace: 'default' });
  test.each([
    ['failed to parse', { successCondition: 'a ===' }, configMap('b')],
    ['does not match the flag --namespace', { flags: ['-n', namespace] }, elsewhere],
    ['would be deleted at once', { setOwnerReference: true }, elsewhere],
    ['creates it twice', {}, configMap('never', {}, { namespace })],
  ])('when the step has a mistake: %s', async (words, fields, second) => {
    const step = { action: 'create', documents: [configMap('never'), second], ...fields };
    expect((await run(step, { owner: { ...owner, stored: true } })).error?.message).toContain(words);
    expect(await find('never')).toBeUndefined();
  });

  test.each(['client', 'server'])('under --dry-run=%s', async (mode) => {
    const flags = [`--dry-run=${mode}`];
    await put(configMap(mode, { a: '1' }));
    const before = await find(mode);
    for (const action of ['apply', 'replace', 'patch', 'delete'])
      await succeed({ action, flags, manifest: configMap(mode, { a: '2' }) });
    const { error } = await run({
      action: 'create',
      flags,
      manifest: configMap('never'),
      successCondition: 'a',
    });
    expect(error?.message).toContain('a dry run can never meet a');
    expect([await find(mode), await find('never')]).toEqual([before, undefined]);
  });
});

describe('owners', () => {
  const stored = { owner: { ...owner, stored: true } };
  const reference = {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    name: owner.name,
    uid: owner.uid,
  };
  const read = { owners: '{..ownerReferences}' };

  test('a stored workflow owns every document but a cluster-scoped one', async () => {
    const role = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name: unique('R:') },
    };
    const documents = [configMap('owned-a'), role, configMap('owned-b')];
    const owners = '{range .items[*]}{.metadata.ownerReferences[*].controller};{end}';
    const step = { action: 'create', documents, setOwnerReference: true, flags: ['--dry-run=server'] };
    expect(await succeed({ ...step, read: { owners } }, stored)).toMatchObject({
      outputs: { owners: 'true;;true;' },
      warnings: [expect.stringContaining('cannot own a cluster-scoped object')],
    });
  });

  test.each([
    { action: 'create', manifest: configMap('free'), setOwnerReference: true },
    { action: 'apply', manifest: configMap('free', {}, { ownerReferences: [reference] }) },
    {
      action: 'patch',
      mergeStrategy: 'json',
      flags: ['cm/free'],
      manifest: JSON.stringify([{ op: 'add', path: '/metadata/ownerReferences', value: [reference] }]),
    },
  ])('$action drops a reference to a workflow that is not stored', async (step) => {
    expect(await succeed({ ...step, read })).toMatchObject({
      outputs: { owners: '' },
      warnings: [expect.stringContaining('The object will remain')],
    });
  });
});

describe('apply', () => {
  test('writes only what changed, and asks for OpenAPI once and only when it matters', async () => {
    const { client, requests } = await relayed();
    const apply = (data: Record<string, string>) =>
      succeed({ action: 'apply', manifest: configMap('c', data) }, { client });
    const openApi = () => requests.filter((line) => line.includes('openapi'));
    await apply({ a: '1', b: '1', c: '1' });
    await apply({ a: '1', b: '1', c: '1' });
    expect(writesIn(requests)).toHaveLength(1);
    await apply({ a: '2', b: '1', c: '1' });
    expect(openApi()).toEqual([]);
    await apply({ a: '2', b: '1' });
    await apply({ a: '2' });
    expect(openApi()).toEqual(['GET /openapi/v3/api/v1']);
    expect((await find('c'))?.data).toEqual({ a: '2' });
  });

  const service = (...ports: object[]) => ({
    action: 'apply',
    manifest: JSON.stringify({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'dns' },
      spec: { ports },
    }),
    read: { ports: '{.spec.ports[*].name}' },
  });
  test('reads OpenAPI v2 where there is no v3, and tells apart two ports of one number', async () => {
    const { client } = await relayed({ on: /openapi\/v3/, outcome: 404 });
    const [tcp, udp] = ['TCP', 'UDP'].map((protocol) => ({
      name: protocol.toLowerCase(),
      port: 53,
      protocol,
    }));
    await succeed(service(tcp));
    await succeed({
      action: 'patch',
      flags: ['svc/dns'],
      manifest: 'spec: {ports: [{name: theirs, port: 9}]}',
    });
    expect((await succeed(service(tcp, udp), { client })).outputs.ports).toBe('tcp udp theirs');
    expect((await succeed(service(udp), { client })).outputs.ports).toBe('udp theirs');
  });

  test('patches after losing the race to create, and creates after losing the object', async () => {
    const { client } = await relayed(
      { on: /^POST/, meanwhile: () => put(configMap('race', { theirs: '1' })) },
      { on: /^PATCH.*gone/, meanwhile: () => remove('gone') },
    );
    await put(configMap('gone'));
    await succeed(
      { action: 'apply', documents: ['race', 'gone'].map((n) => configMap(n, { ours: '1' })) },
      { client },
    );
    expect((await find('race'))?.data).toEqual({ theirs: '1', ours: '1' });
    expect((await find('gone'))?.data).toEqual({ ours: '1' });
  });

  test('on the server, takes a field from another manager only by force', async () => {
    const step = (a: string, ...flags: string[]) => ({
      action: 'apply',
      manifest: configMap('ssa', { a }),
      flags: ['--server-side', ...flags],
    });
    await succeed(step('1', '--field-manager=them'));
    expect((await run(step('2'))).error?.message).toMatch(/conflict with "them".*--force-conflicts/);
    await succeed(step('2', '--force-conflicts'));
    expect((await find('ssa'))?.data).toEqual({ a: '2' });
  });
});

describe('replace', () => {
  test('starts over when another writer comes between', async () => {
    await put(configMap('r', { a: '1' }));
    const { client } = await relayed({ on: /^PUT/, meanwhile: () => edit('r', { data: { x: '1' } }) });
    await succeed({ action: 'replace', manifest: configMap('r', { b: '1' }) }, { client });
    expect((await find('r'))?.data).toEqual({ b: '1' });
  });

  test("fails on a missing object, and on the manifest's own old version", async () => {
    await put(configMap('pinned'));
    const attempt = async (manifest: ReturnType<typeof configMap>) =>
      (await run({ action: 'replace', manifest })).error?.message;
    expect(await attempt(configMap('absent'))).toContain('(NotFound)');
    expect(await attempt(configMap('pinned', {}, { resourceVersion: '1' }))).toContain('(Conflict)');
  });

  test('does not call its own write a conflict when the reply to it is lost', async () => {
    await put(configMap('versioned'));
    const { resourceVersion } = (await find('versioned')).metadata;
    const { client } = await relayed({ on: /^PUT/, outcome: 'reply' });
    const manifest = configMap('versioned', { a: '1' }, { resourceVersion });
    expect((await run({ action: 'replace', manifest }, { client })).error?.code).toBe('OutcomeUnknown');
  });

  test('with --force makes a new object, once', async () => {
    await put({ ...configMap('frozen', { a: '1' }), immutable: true });
    const step = { action: 'replace', flags: ['--force'], manifest: configMap('frozen', { a: '2' }) };
    await succeed(step, { mark: 'm' });
    const made = await find('frozen');
    await succeed(step, { mark: 'm' });
    expect(made?.data).toEqual({ a: '2' });
    expect(await find('frozen')).toEqual(made);
  });
});

describe('patch', () => {
  test('falls back to merge only when no strategy was given', async () => {
    const step = { action: 'patch', manifest: goose('first', { a: 1 }), read: { a: '{.spec.a}' } };
    expect((await run({ ...step, mergeStrategy: 'strategic' })).error?.message).toContain(
      'use mergeStrategy merge',
    );
    expect((await run({ ...step, manifest: goose('first', { $patch: 'replace' }) })).error).toBeDefined();
    expect((await succeed(step)).outputs).toEqual({ a: '1' });
  });

  test('reaches a subresource', async () => {
    await succeed({
      action: 'patch',
      flags: [geese, 'first', '--subresource=status'],
      manifest: 'status: {a: b}',
    });
    expect(textAt(await find('first', geese), 'status', 'a')).toBe('b');
  });

  const append = (object: string) => ({
    action: 'patch',
    mergeStrategy: 'json',
    flags: [geese, object],
    manifest: '- {op: add, path: /spec/list/-, value: b}',
  });
  test.each([
    ['reply', {}],
    ['reply', { other: 1 }],
    ['request', {}],
    ['request', { other: 1 }],
    [undefined, { other: 1 }],
  ] as const)('appends once: lost %s, meanwhile %j', async (outcome, spec) => {
    const object = unique('goose');
    await put(goose(object, { list: ['a'] }));
    const { client } = await relayed({
      on: /^PATCH/,
      outcome,
      meanwhile: () => edit(object, { spec }, geese),
    });
    await succeed(append(object), { client });
    expect(listAt(await find(object, geese), 'spec', 'list')).toEqual(['a', 'b']);
  });

  test('says so when it cannot tell whether it appended', async () => {
    await put(goose('doubt', { list: ['a'] }));
    const meanwhile = () => edit('doubt', { spec: { list: ['x'] } }, geese);
    const { client } = await relayed({ on: /^PATCH/, outcome: 'reply', meanwhile });
    expect((await run(append('doubt'), { client })).error?.message).toMatch(
      /^Goose .*doubt: the reply .* was lost/,
    );
    expect(listAt(await find('doubt', geese), 'spec', 'list')).toEqual(['x']);
  });
});

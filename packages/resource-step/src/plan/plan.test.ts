import { formatPath } from '@belay/core';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { checkResourceStep, type ResourceStep } from '../index.ts';
import { flagRules } from './flag-table.ts';
import { planStep } from './plan.ts';

type Draft = Partial<ResourceStep>;
const manifest = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n';
const stepOf = (draft: Draft): ResourceStep => ({ action: 'create', outputs: [], ...draft });
const check = (draft: Draft) => checkResourceStep(stepOf(draft), (text) => text.includes('{{'));
const plan = (draft: Draft) => planStep(stepOf(draft), () => {});
const flagged = (action: string, ...flags: string[]): Draft => ({ action, flags });
const written = (action: string, ...flags: string[]): Draft => ({ action, manifest, flags });
const jsonPatch = (text: string): Draft => ({
  ...flagged('patch', 'cm/a'),
  mergeStrategy: 'json',
  manifest: text,
});

async function findings(draft: Draft) {
  return (await check(draft)).map(({ severity, path, message }) => [severity, formatPath(path), message]);
}

test.each<[string, string, Draft]>([
  [
    'action',
    "must be one of: get, create, apply, delete, replace, patch. Did you mean 'apply'?",
    written('aply'),
  ],
  ['manifest', 'must be specified for create', {}],
  ['manifest', 'must be specified for apply', { action: 'apply', manifest: '# nothing\n---\n' }],
  ['manifest', 'Must provide at least one of flags or manifest.', { action: 'get' }],
  ['manifest', 'must be a valid yaml', { manifest: 'a: [' }],
  ['manifest', 'a document must be a map', { manifest: 'text' }],
  ['manifest', 'holds no objects', { manifest: 'kind: List\nitems: []' }],
  ['manifest', 'apiVersion is missing', { manifest: 'kind: A' }],
  [
    'manifest',
    'metadata.name is missing or empty',
    { action: 'delete', manifest: manifest.replace('name: a', 'name: ""') },
  ],
  ['manifest', 'metadata.name must be text', { manifest: manifest.replace('name: a', 'name: no') }],
  ['manifest', 'metadata.annotations must be a map', { manifest: `${manifest}  annotations: [a]` }],
  ['manifest', 'items[0].apiVersion is missing', { manifest: 'kind: List\nitems: [{}]' }],
  [
    'manifest',
    'cannot use generate name with apply',
    { action: 'apply', manifest: manifest.replace('name', 'generateName') },
  ],
  ['manifest', 'a patch must be a map', { ...flagged('patch', 'cm/a'), manifest: '- op: add' }],
  ['manifest', 'must be one document', { ...flagged('patch', 'cm/a'), manifest: 'a: 1\n---\nb: 2' }],
  ['manifest', 'must be a list', jsonPatch('a: 1')],
  ['manifest', '[0].op must be one of', jsonPatch('- {op: put, path: /a}')],
  ['manifest', "[0].path must start with '/'", jsonPatch('- {op: remove, path: a}')],
  ['manifest', '[0].value is required', jsonPatch('- {op: add, path: /a}')],
  ['manifest', '[0].from is required', jsonPatch('- {op: move, path: /a}')],
  ['mergeStrategy', 'must be one of: strategic, merge, json', { ...written('patch'), mergeStrategy: 'x' }],
  ['setOwnerReference', 'JSON patch', { ...jsonPatch('[]'), setOwnerReference: true }],
  ['flags', 'name no object', { ...jsonPatch('[]'), flags: [] }],
  ['flags[0]', "--namspace is not supported. Did you mean '--namespace'?", written('get', '--namspace=a')],
  ['flags[0]', '--kubeconfig is not supported', written('get', '--kubeconfig', '/a')],
  ['flags[0]', '--context is not supported', written('get', '--context={{a}}')],
  ['flags[0]', '-R is not supported', written('apply', '-R')],
  ['flags[0]', '--force is not supported with apply', written('apply', '--force')],
  ['flags[0]', 'not split at spaces', written('get', '--namespace a')],
  ['flags[0]', 'not split at spaces', written('get', '-n a')],
  ['flags[0]', '--namespace needs a value', written('get', '-n')],
  ['flags[0]', "--cascade: 'all' must be one of", written('delete', '--cascade=all')],
  ['flags[0]', "--timeout: '5' is not a duration", written('delete', '--timeout=5')],
  ['flags[0]', 'not a whole number', written('delete', '--grace-period=1s')],
  ['flags[0]', "'cm' cannot be combined with a manifest", written('get', 'cm')],
  ['flags', '--selector cannot be combined with a manifest', written('delete', '-la=b')],
  ['flags', '--force-conflicts needs --server-side', written('apply', '--force-conflicts')],
  ['flags', '--subresource needs --server-side', written('apply', '--subresource=status')],
  ['flags', 'need --force', written('replace', '--grace-period=0')],
  ['flags', '--force cannot be combined with --dry-run', written('replace', '--force', '--dry-run')],
  ['flags', '--all cannot be combined with a selector', flagged('delete', 'cm', '--all', '-la')],
  ['flags', '--selector cannot be combined with a name', flagged('delete', 'cm', 'a', '-la')],
  ['flags[0]', "no name was given for 'cm'", flagged('delete', 'cm')],
  ['flags[0]', "no name was given for 'cm'", flagged('delete', 'cm', '-A')],
  ['flags[1]', "'b' is not TYPE/NAME", flagged('get', 'cm/a', 'b')],
  ['successCondition', "success condition 'a ===' failed to parse", { manifest, successCondition: 'a ===' }],
  ['failureCondition', 'failed to parse', { manifest, successCondition: 'a', failureCondition: 'a in' }],
  ['successCondition', 'not supported for delete action', { ...written('delete'), successCondition: 'a' }],
  [
    'outputs',
    'not supported for delete action',
    { ...written('delete'), outputs: [{ name: 'a', jsonPath: 'a' }] },
  ],
  ['outputs[0].jsonPath', 'jsonPath', { manifest, outputs: [{ name: 'a', jsonPath: '{.a[' }] }],
  ['outputs[0].jqFilter', 'jqFilter', { manifest, outputs: [{ name: 'a', jqFilter: '.a |' }] }],
  ['outputs[0]', 'jqFilter or jsonPath must be specified', { manifest, outputs: [{ name: 'a' }] }],
])('refuses %s: %s', async (path, words, draft) => {
  expect(await findings(draft)).toEqual([['error', path, expect.stringContaining(words)]]);
});

test.each<[string, string, Draft]>([
  ['manifest', "'name' is repeated", { manifest: `${manifest}  name: b` }],
  ['flags[0]', '--output has no effect', written('get', '-o', 'yaml')],
  ['flags[0]', '--record has no effect', written('create', '--record')],
  ['mergeStrategy', 'no effect on apply', { ...written('apply'), mergeStrategy: 'merge' }],
  ['setOwnerReference', 'no effect on get', { ...written('get'), setOwnerReference: true }],
  ['failureCondition', 'checked once', { manifest, failureCondition: 'a == b' }],
  ['failureCondition', '!=', { manifest, successCondition: 'a', failureCondition: 'a != b' }],
])('warns of %s: %s', async (path, words, draft) => {
  expect(await findings(draft)).toEqual([['warning', path, expect.stringContaining(words)]]);
});

test.each<Draft>([
  { action: '{{a}}', manifest },
  { manifest: 'a: [ {{b}}', successCondition: '{{a}} ===', outputs: [{ name: 'a', jqFilter: '{{a}} |' }] },
  { ...flagged('patch', 'cm', '{{a}}'), manifest: 'data: {}' },
  { ...jsonPatch('[]'), mergeStrategy: '{{a}}' },
  flagged('delete', '{{a}}', '--timeout={{b}}', '--{{c}}', '-{{d}}', '-n{{e}}'),
])('leaves what holds tags for later: %j', async (draft) => {
  expect(await check(draft)).toEqual([]);
});

test('reports every mistake at once, with its place in the manifest', async () => {
  const text = `${manifest}---\n${manifest.replace('name: a', 'name: 1')}`;
  expect(await check({ manifest: text, flags: ['--x', '--y'], successCondition: '(' })).toMatchObject([
    { path: ['flags', 0] },
    { path: ['flags', 1] },
    { path: ['manifest'], within: { line: 9, column: 3 } },
    { path: ['successCondition'] },
  ]);
});

test('the value of a refused flag is not shown', async () => {
  expect(JSON.stringify(await check(written('get', '--token=hunter2', '--token hunter2')))).not.toContain(
    'hunter2',
  );
});

describe('flags', () => {
  test.each<[string, string[], object]>([
    ...[['-n', 'a'], ['-na'], ['-n=a'], ['--namespace=a'], ['--namespace', 'a'], ['-nb', '-na']].map(
      (flags): [string, string[], object] => ['get', flags, { namespace: 'a' }],
    ),
    ['create', ['--validate=false', '--record=false'], { fieldValidation: 'Ignore' }],
    ['create', ['--validate', 'warn', '--dry-run'], { fieldValidation: 'Warn', dryRun: 'client' }],
    ['create', ['--dry-run=server', '--dry-run=none'], {}],
    ['apply', ['--server-side=True', '--field-manager', 'me'], { serverSide: true, fieldManager: 'me' }],
    ['delete', ['--cascade', 'orphan', '--wait', 'false'], { propagationPolicy: 'Orphan', wait: false }],
    ['delete', ['--grace-period', '-1', '--timeout=1m'], { gracePeriod: -1, timeout: 60_000 }],
  ])('%s %j', async (action, flags, meaning) => {
    expect((await plan(written(action, ...flags))).flags).toEqual(meaning);
  });

  const byName = (...pairs: string[][]) => ({ references: pairs.map(([type, name]) => ({ type, name })) });
  test.each([
    [['cm', 'a', 'B:c'], byName(['cm', 'a'], ['cm', 'B:c'])],
    [['cm/a', '--ignore-not-found', 'deploy.apps/b'], byName(['cm', 'a'], ['deploy.apps', 'b'])],
    [['cm,secret', 'a'], byName(['cm', 'a'], ['secret', 'a'])],
    [['-l', 'a=b', 'cm,secret'], { by: 'query', types: 'cm,secret' }],
    [['cm'], { by: 'query', types: 'cm' }],
  ])('get %j', async (flags, selection) => {
    expect((await plan(flagged('get', ...flags))).work).toMatchObject({ selection });
  });

  test.each([[''], [' '], ['-l', ''], ['-l='], ['--selector= '], ['--field-selector=,'], ['-la', '-n', '']])(
    'an empty parameter never widens the target: %j',
    async (...flags) => {
      for (const action of ['get', 'delete'])
        await expect(plan(flagged(action, 'cm', ...flags))).rejects.toMatchObject({ code: 'InvalidFlag' });
    },
  );

  test('whatever the flags, a delete takes many objects only by --all or a selector', async () => {
    const item = fc.constantFrom(
      ...flagRules.keys(),
      'cm',
      'cm/',
      'cm/a',
      'a=b',
      '',
      ' ',
      '-l',
      '-',
      '--',
      'false',
    );
    const property = fc.asyncProperty(fc.array(item, { maxLength: 4 }), async (items) => {
      const outcome = await plan(flagged('delete', 'cm', ...items)).catch((error) => error);
      const { all, labelSelector = '', fieldSelector = '' } = outcome.flags ?? {};
      const narrow =
        outcome.work?.selection.by === 'name' || all || (labelSelector + fieldSelector).trim() !== '';
      expect(narrow || ['InvalidFlag', 'InvalidDuration'].includes(outcome.code)).toBe(true);
    });
    await fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});

test('a manifest may hold lists, JSON and empty documents', async () => {
  const item = (name: string) => `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "${name}"}}`;
  const lists = `kind: List\nitems: [${item('b')}]\n---\napiVersion: v1\nkind: SecretList\nitems: [metadata: {name: c}]`;
  const { work } = await plan({ manifest: `---\n${item('a')}\n---\n# empty\n---\n${lists}` });
  expect(work).toMatchObject({
    documents: [{ name: 'a' }, { name: 'b' }, { name: 'c', type: { kind: 'Secret' } }],
  });
});

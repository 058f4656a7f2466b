import { describe, expect, test } from 'vitest';
import { judge, parseCondition } from './index.ts';
import { verdictOf } from './verdict.fixture.ts';

const run = { status: { phase: 'Failed', failed: 4, note: 'no\nluck' } };

test('a pending verdict lists every clause, and recounts the unmet ones', async () => {
  const success = 'status.phase == Done, status.failed > 0,\n status.end';
  expect(await verdictOf(run, { success, failure: 'status.failed > 9' })).toEqual({
    state: 'pending',
    reason: 'status.phase == Done (saw "Failed"), status.end (saw missing)',
    success: [
      { text: 'status.phase == Done', holds: false, seen: '"Failed"' },
      { text: 'status.failed > 0', holds: true, seen: '4' },
      { text: 'status.end', holds: false, seen: 'missing' },
    ],
    failure: [{ text: 'status.failed > 9', holds: false, seen: '4' }],
  });
});

test.each([
  ['status.failed > 3', 'status.failed>3', '4'],
  ['status.phase = Failed', 'status.phase=Failed', '"Failed"'],
  ['status.phase in ( Failed, Error, Failed )', 'status.phase in (Error,Failed)', '"Failed"'],
  ['status.phase == Failed, status.failed > 3', 'status.failed>3', '4'],
  ['status.failed > 3, status.failed > 2, a', 'status.failed>3', '4'],
  ['status.phase, ! status.zone', 'status.phase', '"Failed"'],
  ['! status.end', '!status.end', 'missing'],
  ['status.note != "a b"', 'status.note!="a b"', '"no\\nluck"'],
  [
    'a && b, status.phase == Failed && status.failed >= 4',
    'status.phase==Failed && status.failed>=4',
    '"Failed" and 4',
  ],
  ['cel: self.status.failed > 3', 'cel: self.status.failed > 3', '4'],
])('the failure condition %s wins, as %s', async (failure, name, seen) => {
  expect(await verdictOf(run, { success: 'status', failure })).toMatchObject({
    state: 'failed',
    reason: `failure condition '${name}' evaluated true (saw ${seen})`,
  });
});

test.each([
  {},
  { failure: ' ' },
  { failure: 'status.phase == Failed && status.failed > 9' },
  { success: '' },
])('nothing to wait for and no failure is met: %j', async (texts) => {
  expect((await verdictOf(run, texts)).state).toBe('met');
});

test('long values are cut', async () => {
  const { success } = await verdictOf(
    { a: 'x'.repeat(1e6), b: Array(1e5).fill({ c: 1 }) },
    { success: 'a, b' },
  );
  expect(success.map(({ seen }) => [seen.length, seen.at(-1)])).toEqual([
    [121, '…'],
    [121, '…'],
  ]);
});

describe('ready()', () => {
  const job = (type: string) => ({
    apiVersion: 'batch/v1',
    kind: 'Job',
    status: { conditions: [{ type, status: 'True', reason: 'Why' }] },
  });

  test.each([
    ['Complete', 'ready()', 'met', 'ready() (the Job is complete)'],
    ['Complete', 'ready() && spec.x', 'pending', 'spec.x (saw missing)'],
    ['Other', 'ready( )', 'pending', 'ready() (the Job is not complete: 0 active, 0 succeeded, 0 failed)'],
    ['Failed', 'spec.x, ready()', 'failed', 'the Job failed: Why'],
  ])('a Job that is %s under %s is %s', async (type, success, state, reason) => {
    expect(await verdictOf(job(type), { success })).toMatchObject({ state, reason });
  });
});

describe('a stale status', () => {
  const at = (observedGeneration?: number | string) => ({ status: { observedGeneration, phase: 'Done' } });

  test.each([
    { success: 'status.phase' },
    { failure: 'status.phase' },
    { success: 'cel: int(self.status.phase) > 0' },
  ])('holds back %j', async (texts) => {
    expect(await verdictOf(at(1), { ...texts, generation: 2 })).toMatchObject({
      state: 'pending',
      reason: 'the status is stale: observedGeneration 1 is behind generation 2',
    });
  });

  test.each([
    [2, 2],
    [3, 2],
    [undefined, 2],
    ['1', 2],
    [1.5, 2],
    [1, undefined],
  ])('observedGeneration %j does not block generation %j', async (observed, generation) => {
    expect((await verdictOf(at(observed), { success: 'status.phase', generation })).state).toBe('met');
  });

  test('does not matter when there is no condition', async () => {
    expect((await verdictOf(at(1), { generation: 2 })).state).toBe('met');
  });
});

describe('a stale list entry', () => {
  const object = {
    c: [
      { type: 'Old', status: 'True', observedGeneration: 1 },
      { type: 'New', status: 'True', observedGeneration: 2 },
    ],
  };

  test.each([
    'c.0.status == True',
    'c.#(type=="Old").status != False',
    'c.#(status=="True")',
    '!c.0.reason',
    "cel: self.c.exists(x, x.type == 'Old' && x.status == 'True')",
    "cel: self.c.all(x, x.status == 'True')",
    "cel: self.c[0].status == 'True'",
  ])('keeps %s from holding, only when a generation is given', async (text) => {
    const verdict = await verdictOf(object, { success: text, failure: text, generation: 2 });
    expect(verdict.state).toBe('pending');
    expect(verdict.reason).toContain('stale entry: observedGeneration 1 is behind generation 2');
    expect((await verdictOf(object, { success: text })).state).toBe('met');
  });

  test.each([
    'c.#(type=="New").status == True',
    'c.# == 2',
    "cel: self.c.exists(x, x.status == 'True' && x.type == 'New')",
    "cel: self.c.filter(x, x.type == 'New')[0].status == 'True'",
  ])('does not hinder %s', async (success) => {
    expect((await verdictOf(object, { success, generation: 2 })).state).toBe('met');
  });
});

test('a selector is parsed once for each role', async () => {
  const success = await parseCondition('a, b', 'success');
  expect(await parseCondition('a, b', 'success')).toBe(success);
  expect((await verdictOf({ a: 1 }, { success: 'a, b' })).state).toBe('pending');
  expect((await verdictOf({ a: 1 }, { failure: 'a, b' })).state).toBe('failed');
});

test.for([
  ['ready()', true],
  ['kind == Goose', false],
  ["cel: self.kind == 'Goose'", false],
])('%s is met by a kind that cannot have conditions', async ([text, asks]) => {
  let wasAsked = false;
  const lacksConditions = async () => (wasAsked = true);
  const success = await parseCondition(text, 'success');
  const { state } = await judge(
    { apiVersion: 'example.com/v1', kind: 'Goose' },
    { success, lacksConditions },
  );
  expect([state, wasAsked]).toEqual(['met', asks]);
});

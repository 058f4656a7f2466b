import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { maxOutputBytes } from '@belay/workflow';
import { expect, test } from 'vitest';
import { assignmentEnv, readAssignment, type Assignment } from './assignment.ts';
import { outputsIn } from './container-outputs.ts';
import { lastWords, newsInLastWords } from './task-result.ts';
import { decodeReport, readTermination, reportInLog } from './wrapper.ts';

const encode = (text: string) => gzipSync(text).toString('base64');

test('a report holds its parts by length, whatever is in them', () => {
  const report = decodeReport(encode('result 5\n0 1\nx0 0\n1 2\né'), 2);
  expect([...(report ?? [])].map(([name, bytes]) => [name, bytes.toString()])).toEqual([
    ['result', '0 1\nx'],
    ['0', ''],
    ['1', 'é'],
  ]);
});

test.each([
  ['cut short', encode('result 1\nx').slice(0, -8)],
  ['without a heading', encode('nonsense')],
  ['larger than any wrapper writes', encode(`result 9999999\n${'x'.repeat(9_999_999)}`)],
])('a report that is %s is no report', (_, encoded) => {
  expect(decodeReport(encoded, 0)).toBeUndefined();
});

test.each([
  ['belay-report-v1 here abc\n', { encoded: 'abc\n' }],
  ['belay-report-v1 log 12\n', { lines: 12 }],
  ['out of luck', undefined],
])('the termination message %j', (message, meaning) => {
  expect(readTermination(message)).toEqual(meaning);
});

test('a report in the log is its last lines, among any others', () => {
  expect(reportInLog('belay-report-v1 old\nbelay-report-v1 ab\nstray\nbelay-report-v1 cd\r\n', 2)).toBe(
    'abcd',
  );
});

test.each([
  ['a\n\n', undefined, 'a\n', undefined],
  ['', 'fallback', '', undefined],
  [undefined, '', '', undefined],
  [undefined, undefined, undefined, expect.stringContaining('no readable file at /f')],
  [`${'x'.repeat(maxOutputBytes)}\n`, undefined, 'x'.repeat(maxOutputBytes), undefined],
  [
    'x'.repeat(maxOutputBytes + 1),
    'fallback',
    undefined,
    expect.stringContaining('larger than the limit of 256 KiB'),
  ],
])('an output file (%#)', (content, fallback, value, fault) => {
  const report = new Map(content === undefined ? [] : [['0', Buffer.from(content)]]);
  const files = [{ name: 'f', path: '/f', default: fallback }];
  expect(outputsIn(report, { container: {}, source: undefined, result: false, files })).toEqual({
    outputs: { f: value },
    fault,
  });
});

test('a lost report is a fault even where there are defaults', () => {
  const files = [{ name: 'f', path: '/f', default: 'x' }];
  expect(outputsIn(undefined, { container: {}, source: undefined, result: false, files }).fault).toContain(
    'were lost',
  );
});

test.each([
  [
    { phase: 'Succeeded', outputs: { a: 'é' } },
    { phase: 'Succeeded', outputs: { a: 'é' } },
  ],
  [{ phase: 'Running', message: 'waiting' }, { phase: 'Running' }],
  [
    { phase: 'Succeeded', outputs: { a: 'x'.repeat(4000) } },
    { phase: 'Error', message: expect.stringContaining('workflowtaskresults') },
  ],
  [{ phase: 'Failed', message: '\0'.repeat(4000) }, { phase: 'Failed' }],
] as const)("an executor's last words fit a termination message (%#)", (news, heard) => {
  expect(Buffer.byteLength(lastWords(news))).toBeLessThan(4096);
  expect(newsInLastWords(lastWords(news))).toMatchObject(heard);
});

const assignment = (step: Assignment['step']): Assignment => ({
  format: 2,
  node: 'n',
  idempotencyKey: 'm',
  acted: true,
  workflow: { name: 'wf', namespace: 'apps', uid: 'u' },
  metadata: { labels: { a: 'b' } },
  step,
});
const resource = {
  kind: 'resource',
  action: 'patch',
  manifest: `$(HOME) ${randomBytes(200_000).toString('hex')}`,
  flags: ['-n', 'x'],
  mergeStrategy: 'json',
  setOwnerReference: true,
  successCondition: 'a',
  failureCondition: 'b',
  outputs: [{ name: 'o', jsonPath: '{.a}', jqFilter: '.a', default: 'd' }],
};

test.each([
  resource,
  { kind: 'undo', resource, idempotencyKeys: ['m'] },
  { kind: 'helm', settings: { chart: 'c' } },
])('an assignment arrives whole (%#)', (step) => {
  const env = assignmentEnv(assignment(step)).map(({ name, value }) => [name, value]);
  for (const [, value] of env) expect(value).toMatch(/^[\w+/=]{1,100000}$/);
  expect(readAssignment(Object.fromEntries(env))).toEqual(assignment(step));
});

test('an executor without an assignment that it can read says what to do', () => {
  expect(() => readAssignment({})).toThrow('pods that belay-controller makes');
  expect(() => readAssignment({ BELAY_STEP_0: encode('{"format":2}') })).toThrow("the controller's version");
});

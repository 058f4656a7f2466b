import { gzipSync } from 'node:zlib';
import { maxOutputBytes } from '@belay/workflow';
import { expect, test } from 'vitest';
import { outputsIn } from './container-outputs.ts';
import { terminationMessage, readTerminationMessage } from './task-result.ts';
import { decodeReport, locateReport, reportInLog } from './wrapper-report.ts';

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
  expect(locateReport(message)).toEqual(meaning);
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
])('an output file (%#)', (content, fallback, value, problem) => {
  const report = new Map(content === undefined ? [] : [['0', Buffer.from(content)]]);
  const files = [{ name: 'f', path: '/f', default: fallback }];
  expect(outputsIn(report, { container: {}, source: undefined, result: false, files })).toEqual({
    outputs: { f: value },
    problem,
  });
});

test('a lost report is a problem even where there are defaults', () => {
  const files = [{ name: 'f', path: '/f', default: 'x' }];
  expect(outputsIn(undefined, { container: {}, source: undefined, result: false, files }).problem).toContain(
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
] as const)("an executor's report fits a termination message (%#)", (report, read) => {
  expect(Buffer.byteLength(terminationMessage(report))).toBeLessThan(4096);
  expect(readTerminationMessage(terminationMessage(report))).toMatchObject(read);
});

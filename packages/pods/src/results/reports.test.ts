import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { maxOutputBytes } from '@belay/workflow';
import { expect, test } from 'vitest';
import { outputsIn } from './container-outputs.ts';
import { terminationMessage, readTerminationMessage } from './task-result.ts';
import { decodeReport, locateReport, reportInLog } from './report-v1.ts';
import { newReportKey, outputTail, outputText, progressIn, seal, unseal } from './report.ts';

const encode = (text: string) => gzipSync(text).toString('base64');

test('a report of format 1 holds its parts by length, whatever is in them', () => {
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
  const report = {
    files: [content === undefined ? null : outputText(Buffer.from(content), maxOutputBytes)],
    problems: [],
  };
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
    { phase: 'Succeeded', outputs: { a: 'é' }, artifacts: ['main-logs'] },
    { phase: 'Succeeded', outputs: { a: 'é' }, artifacts: ['main-logs'] },
  ],
  [
    { phase: 'Running', message: 'x'.repeat(4000) },
    { phase: 'Running', outputs: {} },
  ],
  [{ phase: 'Succeeded', outputs: { a: 'x'.repeat(4000) } }, undefined],
] as const)("an executor's report is whole in its termination message, or not there (%#)", (report, read) => {
  expect(readTerminationMessage(terminationMessage(report))).toEqual(read);
});

test('a sealed report is read among other lines, but only whole and with its key', () => {
  const [value, key] = [{ secret: randomBytes(20_000).toString('hex') }, newReportKey()];
  const lines = seal(value, key).split('\n');
  expect(unseal(lines.join('\r\nnoise\n'), key)).toEqual(value);
  for (const text of [lines.slice(1), lines.slice(0, -2), []])
    expect(unseal(text.join('\n'), key)).toBeUndefined();
  expect(unseal(lines.join('\n'), newReportKey())).toBeUndefined();
});

test('the end of a result begins with a whole character', () => {
  expect(['aéé\n', 'é'].map((text) => outputTail(Buffer.from(text), 3))).toEqual(['é', 'é']);
});

test.for([
  [' 3/10\n', '3/10'],
  ['11/10', undefined],
  ['0/0', undefined],
  ['half', undefined],
] as const)('the progress in %j is %s', ([text, progress]) => {
  expect(progressIn(text)).toBe(progress);
});

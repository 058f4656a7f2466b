import { detailsOf, type TestReport } from './report.ts';

/** JUnit XML, with a `testsuite` for each file. */
export function junitOf(tests: readonly TestReport[]): string {
  const byFile = new Map<string, TestReport[]>();
  for (const test of tests)
    if (byFile.get(test.file)?.push(test) === undefined) byFile.set(test.file, [test]);
  const suites = [...byFile].flatMap(([name, own]) => [
    `  <testsuite${attributes({ name, ...totalsOf(own) })}>`,
    ...own.map(caseOf),
    '  </testsuite>',
  ]);
  const root = `<testsuites${attributes({ name: 'belay test', ...totalsOf(tests) })}>`;
  return ['<?xml version="1.0" encoding="UTF-8"?>', root, ...suites, '</testsuites>', ''].join('\n');
}

function totalsOf(tests: readonly TestReport[]): Record<string, string | number> {
  const time = tests.reduce((sum, { seconds }) => sum + seconds, 0).toFixed(3);
  return { tests: tests.length, failures: tests.filter(({ passed }) => !passed).length, errors: 0, time };
}

function caseOf(test: TestReport): string {
  const { name, file, line, seconds, failures } = test;
  const start = `    <testcase${attributes({ name, classname: file, file, line, time: seconds.toFixed(3) })}`;
  if (test.passed) return `${start}/>`;
  const details = detailsOf(test).map(escaped).join('\n');
  const failure = `<failure${attributes({ message: failures[0]?.message ?? '' })}>${details}</failure>`;
  return `${start}>\n      ${failure}\n    </testcase>`;
}

function attributes(values: Readonly<Record<string, string | number>>): string {
  return Object.entries(values)
    .map(([name, value]) => ` ${name}="${escaped(String(value))}"`)
    .join('');
}

/** XML cannot hold most control characters or half a surrogate pair even as references, so those are spelt out. */
function escaped(text: string): string {
  return text
    .replace(/[&<>"\t\n\r]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(
      /[\p{Cc}\p{Cs}\ufffe\uffff]/gu,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
}

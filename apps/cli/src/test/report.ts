// The results of a run of tests. This is the shape that `-o json` prints.
import type { TestResult } from '@belay/workflow/testing';
import type { Terminal } from '../terminal.ts';
import { counted, type Diagnostic } from '../workflows/diagnostic.ts';

export type Finding = Omit<Diagnostic, 'severity'>;

export interface TestReport {
  readonly file: string;
  readonly line: number;
  readonly name: string;
  readonly passed: boolean;
  /** Real time. */
  readonly seconds: number;
  readonly failures: readonly Finding[];
  readonly steps: TestResult['steps'];
}

export interface Report {
  readonly passed: boolean;
  readonly tests: readonly TestReport[];
  readonly coverage: {
    readonly total: number;
    readonly reached: number;
    readonly unreached: readonly Finding[];
  };
}

const stepsShown = 30;

export function describeFinding({ file, line, column, message }: Finding): string {
  return `${file}:${line}:${column}: ${message}`;
}

/** Why a test failed, and what became of its steps. */
export function detailsOf({ failures, steps }: TestReport): string[] {
  const shown = steps
    .slice(0, stepsShown)
    .map(({ step, phase, message }) => `  ${phase.padEnd(9)} ${step}${message ? `: ${message}` : ''}`);
  const more = steps.length > stepsShown ? [`  and ${steps.length - stepsShown} more`] : [];
  return [...failures.map(describeFinding), ...shown, ...more];
}

export function showReport({ tests, coverage }: Report, terminal: Terminal): void {
  const { total, reached, unreached } = coverage;
  const failed = tests.filter(({ passed }) => !passed).length;
  const results = tests.flatMap((test) => {
    const title = `${test.file}: ${test.name}`;
    return test.passed
      ? `ok    ${title}`
      : [`FAIL  ${title}`, ...detailsOf(test).map((line) => `      ${line}`)];
  });
  terminal.result([
    ...results,
    '',
    ...unreached.map(describeFinding),
    `Reached ${reached} of ${total} templates and branches.`,
    `Ran ${counted(tests.length, 'test')}: ${tests.length - failed} passed, ${failed} failed.`,
  ]);
}

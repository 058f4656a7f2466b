import { BelayError, formatPath, isError, type Problem, type YamlDocument } from '@belay/core';
import type { Terminal } from '../terminal.ts';

/** A problem at its place in a file. This is the shape that `-o json` prints. */
export interface Diagnostic {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  readonly severity: Problem['severity'];
  /** The field, such as `spec.templates[0].name`; empty when the problem is not about one. */
  readonly path: string;
  readonly message: string;
}

/** Thrown once the diagnostics have been shown. */
export class InvalidFiles extends BelayError {
  readonly diagnostics: readonly Diagnostic[];

  constructor(
    diagnostics: readonly Diagnostic[],
    code: 'InvalidWorkflow' | 'InvalidPlan' | 'InvalidManifest' = 'InvalidWorkflow',
    consequence = 'nothing was changed',
  ) {
    super(code, `found ${summarize(diagnostics)}; ${consequence}`);
    this.diagnostics = diagnostics;
  }
}

export function locate(file: string, document: YamlDocument, problem: Problem): Diagnostic {
  const { severity, path, message, within } = problem;
  return { file, ...document.positionOf(path, within), severity, path: formatPath(path), message };
}

/** An error of the reader or the parser, which has a position but no field. */
export function unreadable(file: string, { position, reason, remedy }: BelayError): Diagnostic {
  const message = remedy === undefined ? reason : `${reason}. ${remedy}`;
  return { file, line: 1, column: 1, ...position, severity: 'error', path: '', message };
}

export function inFileOrder(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  return diagnostics.toSorted((a, b) => a.line - b.line || a.column - b.column);
}

/** `2 errors and 1 warning` */
export function summarize(diagnostics: readonly Pick<Diagnostic, 'severity'>[]): string {
  const errors = diagnostics.filter(isError).length;
  const counts = Object.entries({ error: errors, warning: diagnostics.length - errors });
  const parts = counts.filter(([, count]) => count > 0).map(([noun, count]) => counted(count, noun));
  return parts.join(' and ') || 'no problems';
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** In the form that editors and CI systems turn into links. */
export function showDiagnostics(diagnostics: readonly Diagnostic[], terminal: Terminal): void {
  terminal.print(
    diagnostics.map(({ file, line, column, severity, path, message }) =>
      [
        terminal.paint(`${file}:${line}:${column}:`, 'bold'),
        terminal.paint(`${severity}:`, severity === 'error' ? 'red' : 'yellow'),
        terminal.paint(path === '' ? message : `${path}: ${message}`),
      ].join(' '),
    ),
  );
}

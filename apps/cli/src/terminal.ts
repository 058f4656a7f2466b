import type { WriteStream } from 'node:tty';
import { styleText } from 'node:util';
import { BelayError, Secrets, stringifyJson, systemCodeOf } from '@belay/core';

export type Style = 'red' | 'green' | 'yellow' | 'cyan' | 'dim' | 'bold';

/** Nothing reads standard output any more. */
export class OutputClosed extends BelayError {
  constructor(cause: unknown) {
    super('Interrupted', 'standard output was closed', { cause });
  }
}

/** Results go to standard output; everything else goes to standard error, where only `paint` can add escapes. */
export class Terminal {
  readonly stderr: WriteStream;
  /** Whether standard error can be redrawn. */
  readonly live: boolean;
  /** Set while a live view is drawn at the bottom of the terminal. It is erased before anything is printed. */
  eraseFooter: (() => void) | undefined;
  /** Values that are masked in all output for people. */
  readonly secrets = new Secrets();
  /** The warnings printed so far, for a JSON document to repeat. */
  readonly warnings: string[] = [];
  readonly #stdout: NodeJS.WritableStream;
  readonly #colour: boolean;

  constructor(stdout: NodeJS.WritableStream, stderr: WriteStream, env: NodeJS.ProcessEnv) {
    this.#stdout = stdout;
    this.stderr = stderr;
    this.live = stderr.isTTY && env.TERM !== 'dumb';
    this.#colour = this.live && !env.NO_COLOR;
  }

  /** Makes text from a user or a cluster safe to show on one line, and colours it. */
  paint(text: string, style?: Style): string {
    const safe = this.secrets
      .conceal(text)
      .replace(/\s*\n\s*/g, ' ')
      .replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, escape);
    return style !== undefined && this.#colour ? styleText(style, safe, { validateStream: false }) : safe;
  }

  /** Prints lines that `paint` has returned to standard error. */
  print(lines: readonly string[]): void {
    if (lines.length === 0) return;
    this.eraseFooter?.();
    this.stderr.write(`${lines.join('\n')}\n`);
  }

  note(text: string): void {
    this.print(text.split('\n').map((line) => this.paint(line)));
  }

  warning(text: string): void {
    this.warnings.push(this.secrets.conceal(text));
    this.print([`${this.paint('warning:', 'yellow')} ${this.paint(text)}`]);
  }

  error(text: string): void {
    this.print([`${this.paint('error:', 'red')} ${this.paint(text)}`]);
  }

  /** A command's result for people. */
  result(lines: readonly string[]): void {
    this.#stdout.write(lines.map((line) => `${this.paint(line)}\n`).join(''));
  }

  /** A line of a pod's log: as it is for a program, and made safe for a terminal. */
  logLine(line: string): Promise<void> {
    const isTerminal = 'isTTY' in this.#stdout && this.#stdout.isTTY === true;
    if (isTerminal) this.eraseFooter?.();
    return this.write(`${isTerminal ? this.paint(line) : line}\n`);
  }

  /** Resolves once standard output has taken the text, so that a slow reader holds the writer back. */
  write(text: string): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#stdout.write(text, (error) => {
        if (!error) resolve();
        else if (systemCodeOf(error) === 'EPIPE') reject(new OutputClosed(error));
        else reject(new BelayError('Interrupted', `cannot write the output: ${error.message}`));
      });
    });
  }

  json(document: unknown): void {
    this.#stdout.write(`${stringifyJson(document, 2)}\n`);
  }
}

function escape(character: string): string {
  return character === '\t' ? ' ' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

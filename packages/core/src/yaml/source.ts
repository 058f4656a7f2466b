import { BelayError, type Position } from '../error.ts';
import { limits } from '../limits.ts';

export function isSpace(character: string | undefined): boolean {
  return character === ' ' || character === '\t';
}

export function isBlank(character: string | undefined): boolean {
  return character === ' ' || character === '\n' || character === '\t' || character === undefined;
}

/** A text and the current reading position. Its lines end in `\n`, the last one too. */
export class Source {
  readonly text: string;
  offset = 0;
  #lineStart = 0;
  #firstOnLine = -1;
  #depth = 0;
  #lineStarts: number[] | undefined;

  constructor(text: string) {
    this.text = text;
  }

  get next(): string | undefined {
    return this.text[this.offset];
  }

  /** Counted from 0. Valid only on a line that `skip` entered. */
  get column(): number {
    return this.offset - this.#lineStart;
  }

  /** Whether `skip` stopped at the first thing on its line. */
  get startsLine(): boolean {
    return this.offset === this.#firstOnLine;
  }

  /** Whether this character comes next with white space after it, as `-`, `?` and `:` do in a block. */
  atIndicator(character: string): boolean {
    return this.next === character && isBlank(this.text[this.offset + 1]);
  }

  /** Whether the text ends at an offset, or a line starts there with `---` or `...`. */
  endsDocument(offset = this.offset): boolean {
    const { text } = this;
    if (offset >= text.length) return true;
    if (offset > 0 && text[offset - 1] !== '\n') return false;
    return (text.startsWith('---', offset) || text.startsWith('...', offset)) && isBlank(text[offset + 3]);
  }

  /** Reads past what a sticky pattern matches here. */
  take(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.offset;
    const match = pattern.exec(this.text) ?? undefined;
    if (match !== undefined) this.offset = pattern.lastIndex;
    return match;
  }

  skipSpaces(): void {
    while (isSpace(this.next)) this.offset++;
  }

  /** Past white space, comments and line breaks. Only inside brackets may a line be indented with tabs. */
  skip(inBrackets = false): void {
    for (let entered = this.offset === 0; ; entered = true) {
      this.skipSpaces();
      if (this.next === '#') this.offset = this.text.indexOf('\n', this.offset);
      if (this.next !== '\n') {
        if (entered) this.#enterLine(inBrackets);
        return;
      }
      this.#lineStart = ++this.offset;
    }
  }

  /** Reads a map or a list, and refuses deep nesting before it can exhaust the stack. */
  nested<T>(read: () => T): T {
    if (++this.#depth > limits.depth) throw this.tooDeep(this.offset);
    const collection = read();
    this.#depth--;
    return collection;
  }

  locate(offset: number): Position {
    const starts = (this.#lineStarts ??= lineStartsIn(this.text));
    let [low, high] = [0, starts.length];
    while (high - low > 1) {
      const middle = (low + high) >>> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle;
    }
    return { line: low + 1, column: offset - (starts[low] ?? 0) + 1 };
  }

  error(reason: string, remedy?: string, offset = this.offset): BelayError {
    return new BelayError('InvalidYaml', `broken YAML: ${reason}`, { position: this.locate(offset), remedy });
  }

  tooDeep(offset: number): BelayError {
    return new BelayError('LimitExceeded', `nested deeper than the limit of ${limits.depth} levels`, {
      position: this.locate(offset),
    });
  }

  #enterLine(inBrackets: boolean): void {
    this.#firstOnLine = this.offset;
    if (inBrackets) return;
    for (let offset = this.#lineStart; offset < this.offset; offset++) {
      if (this.text[offset] === '\t')
        throw this.error('a tab is used to indent', 'Indent with spaces.', offset);
    }
  }
}

function lineStartsIn(text: string): number[] {
  const starts = [0];
  for (let end = text.indexOf('\n'); end !== -1; end = text.indexOf('\n', end + 1)) starts.push(end + 1);
  return starts;
}

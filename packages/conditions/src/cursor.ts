/** A reading position in a text. Patterns must be sticky. */
export class Cursor {
  readonly text: string;
  offset = 0;

  constructor(text: string) {
    this.text = text;
  }

  get done(): boolean {
    return this.offset >= this.text.length;
  }

  get rest(): string {
    return this.text.slice(this.offset);
  }

  /** What comes next, if it matches. */
  peek(pattern: RegExp | string): string | undefined {
    if (typeof pattern === 'string') return this.text.startsWith(pattern, this.offset) ? pattern : undefined;
    pattern.lastIndex = this.offset;
    return pattern.exec(this.text)?.[0];
  }

  /** Like `peek`, and moves past the match. */
  take(pattern: RegExp | string): string | undefined {
    const match = this.peek(pattern);
    this.offset += match?.length ?? 0;
    return match;
  }

  since(start: number): string {
    return this.text.slice(start, this.offset);
  }
}

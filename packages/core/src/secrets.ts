/** Hiding something shorter wherever it occurs would garble every message, and so give the value away. */
const shortest = 4;

/** Secret values, and their redaction from messages. */
export class Secrets {
  readonly #values = new Set<string>();

  add(value: string): void {
    if (value !== '') this.#values.add(value);
  }

  conceal(text: string): string {
    if (this.#values.has(text)) return '(hidden)';
    // Every value is looked for in the text as it came: hiding one first would leave the rest of a longer one.
    const spans = [...this.#values]
      .flatMap((value) => (value.length >= shortest ? spansOf(value, text) : []))
      .toSorted((a, b) => a.start - b.start);
    let concealed = '';
    let read = 0;
    for (const { start, end } of spans) {
      if (start >= read) concealed += `${text.slice(read, start)}(hidden)`;
      read = Math.max(read, end);
    }
    return concealed + text.slice(read);
  }
}

function spansOf(value: string, text: string): { start: number; end: number }[] {
  const spans = [];
  for (let start = text.indexOf(value); start !== -1; start = text.indexOf(value, start + value.length))
    spans.push({ start, end: start + value.length });
  return spans;
}

import { escape } from 'node:querystring';
import { objectAt, textsIn, type JsonObject } from '@belay/core';

export const hidden = '(hidden)';
/** Shorter values are not hidden: that would garble every message, and so give the value away. */
const shortest = 4;
/** From this length on, a match is no accident even inside a word. */
const unmistakable = 8;

export interface Span {
  readonly start: number;
  readonly end: number;
}

export function isSecret(object: JsonObject): boolean {
  return object.kind === 'Secret' && object.apiVersion === 'v1';
}

export function contentsOfSecret(secret: JsonObject): string[] {
  const encoded = textsIn(objectAt(secret, 'data'));
  return [
    ...textsIn(objectAt(secret, 'stringData')),
    ...encoded.map((text) => Buffer.from(text, 'base64').toString()),
  ];
}

/** How each value may turn up in a text: whole, line by line, escaped or in base64. */
export function encodingsOf(values: Iterable<string>): string[] {
  const encodings = [...new Set(values)].flatMap((value) =>
    value.length < shortest || /^(true|false|null|[Ss]ecrets?)$/.test(value)
      ? []
      : [
          value,
          JSON.stringify(value).slice(1, -1),
          Buffer.from(value).toString('base64'),
          ...urlEncodings(value),
          ...value.split('\n').flatMap((line) => (line.trim().length < unmistakable ? [] : line.trim())),
        ],
  );
  return [...new Set(encodings)];
}

/** The value as Go escapes it in a URL's path, and in its query. */
export function urlEncodings(value: string): string[] {
  const escaped = escape(Buffer.from(value).toString()).replace(
    /[!'()*]/g,
    (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`,
  );
  return [escaped, escaped.replaceAll('%20', '+')];
}

/** Where these words are in a text. A short one counts only as a word of its own. */
export function spansOf(text: string, words: Iterable<string>): Span[] {
  const spans: Span[] = [];
  const continues = (offset: number): boolean => /[a-z\d]/.test(text[offset] ?? '');
  for (const word of words) {
    for (
      let start = word ? text.indexOf(word) : -1;
      start !== -1;
      start = text.indexOf(word, start + word.length)
    ) {
      const end = start + word.length;
      if (word.length >= unmistakable || !(continues(start - 1) || continues(end)))
        spans.push({ start, end });
    }
  }
  return spans;
}

/** A text without these encodings, but for those that lie within a span that has to show. */
export function hideAll(text: string, encodings: Iterable<string>, shown: readonly Span[] = []): string {
  const spans = spansOf(text, encodings)
    .filter(({ start, end }) => !shown.some((span) => span.start <= start && end <= span.end))
    .toSorted((a, b) => a.start - b.start);
  let result = '';
  let read = 0;
  for (const { start, end } of spans) {
    if (start >= read) result += text.slice(read, start) + hidden;
    read = Math.max(read, end);
  }
  return result + text.slice(read);
}

/** An address without the two parts that carry passwords and signed tokens. */
export function withoutCredentials(address: string): string {
  return address.includes('://') ? address.replace(/(?<=\/\/)[^/]*@|\?.*/g, '') : address;
}

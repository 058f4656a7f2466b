// Go's strings are UTF-8, and its positions count bytes.

const beyondAscii = /\P{ASCII}/u;

/** The text with one character for each byte, so that positions in it are Go's. */
export function asBytes(text: string): string {
  return beyondAscii.test(text) ? Buffer.from(text).toString('latin1') : text;
}

const character = /[\xC2-\xDF][\x80-\xBF]|[\xE0-\xEF][\x80-\xBF]{2}|[\xF0-\xF4][\x80-\xBF]{3}|[\x80-\xFF]/g;

/** The reverse. Each byte of a character that was cut becomes U+FFFD, as in Go's JSON. */
export function fromBytes(bytes: string): string {
  return bytes.replace(character, (found) => Buffer.from(found, 'latin1').toString());
}

export function sliceBytes(text: string, start?: number, end?: number): string {
  return fromBytes(asBytes(text).slice(start, end));
}

import { exactInteger, type Json } from '../json.ts';

const words = new Map<string, Json>([
  ...['', '~', 'null', 'Null', 'NULL'].map((word): [string, Json] => [word, null]),
  ...'y Y yes Yes YES on On ON true True TRUE'.split(' ').map((word): [string, Json] => [word, true]),
  ...'n N no No NO off Off OFF false False FALSE'.split(' ').map((word): [string, Json] => [word, false]),
  ...['inf', 'Inf', 'INF'].flatMap((word) =>
    ['', '+', '-'].map((sign): [string, Json] => [`${sign}.${word}`, NaN]),
  ),
  ...['.nan', '.NaN', '.NAN'].map((word): [string, Json] => [word, NaN]),
]);

const integer = /^([-+]?)(0x[\da-f]{1,32}|0b[01]{1,128}|0o?[0-7]{1,44}|0|[1-9]\d{0,19})$/i;
const fraction = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

/**
 * What an unquoted scalar means to kubectl: YAML 1.1 booleans and octals, but no dates and no base 60.
 * Infinities come back as NaN too, since JSON can hold neither.
 */
export function plainValue(text: string): Json {
  const word = words.get(text);
  if (word !== undefined) return word;
  // After a leading dot, an underscore counts for nothing only between two digits.
  if (!/^[-+.\d]/.test(text) || (text.startsWith('.') && /\D_|_(?!\d)/.test(text))) return text;

  const digits = text.replaceAll('_', '');
  const [, sign, magnitude] = integer.exec(digits) ?? [];
  if (magnitude !== undefined) {
    const value = BigInt(magnitude.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n);
    if (value >= -(2n ** 63n) && value < 2n ** 64n) return exactInteger(value);
  }
  return fraction.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text;
}

import { htmlUnescaped, tryParseJson } from '@belay/core';
import { fromBytes } from '../../bytes.ts';
import { failure } from '../../errors.ts';
import { takes, type Library } from '../call.ts';
import { toJson } from '../print.ts';
import { fromJson } from '../values.ts';
import { fromBase64, fromJsonText, toBase64 } from './conversions.ts';

const compact = takes(1, (call) => toJson(call.value(0), call.budget));
const pretty = takes(1, (call) => toJson(call.value(0), call.budget, '  '));
const raw = takes(1, (call) => htmlUnescaped(toJson(call.value(0), call.budget)));

const base32 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567';

/** Where sprig would turn a bad input into the text of its error, these fail. */
export const sprigEncodings: Library = {
  b64enc: toBase64,
  b64dec: fromBase64,
  b32enc: takes(1, (call) => {
    call.budget.spend(call.text(0).length);
    const bits = Array.from(Buffer.from(call.text(0)), (byte) => bitsOf(byte, 8)).join('');
    const text = bits.replace(/.{1,5}/g, (group) => base32.charAt(parseInt(group.padEnd(5, '0'), 2)));
    return text.padEnd(Math.ceil(text.length / 8) * 8, '=');
  }),
  b32dec: takes(1, (call) => {
    const text = call.text(0).replace(/[\r\n]/g, '');
    call.budget.spend(text.length);
    if (text.length % 8 !== 0 || !/^[A-Z2-7]*(=|={3,4}|={6})?$/.test(text))
      throw failure(`${call.name}() was given a text that is not base32`);
    const bits = text.replace(/./g, (digit) => (digit === '=' ? '' : bitsOf(base32.indexOf(digit), 5)));
    return fromBytes(
      bits.replace(/.{1,8}/g, (byte) => (byte.length < 8 ? '' : String.fromCodePoint(parseInt(byte, 2)))),
    );
  }),
  toJson: compact,
  mustToJson: compact,
  toPrettyJson: pretty,
  mustToPrettyJson: pretty,
  toRawJson: raw,
  mustToRawJson: raw,
  // Nil for a text that is not JSON, which is how an expression tests for that.
  fromJson: takes(1, (call) => {
    call.budget.spend(call.text(0).length / 8);
    return fromJson(tryParseJson(call.text(0)) ?? null, 'floats');
  }),
  mustFromJson: fromJsonText,
};

function bitsOf(value: number, width: number): string {
  return value.toString(2).padStart(width, '0');
}

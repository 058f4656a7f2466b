import { sha1 } from '@noble/hashes/legacy.js';
import { sha256, sha512 } from '@noble/hashes/sha2.js';
import { takes, type Builtin, type Library } from '../call.ts';
import { toJson } from '../print.ts';
import { fromBase64, fromJsonText, toBase64 } from './conversions.ts';

const compact = takes(1, (call) => toJson(call.value(0), call.budget));
const pretty = takes(1, (call) => toJson(call.value(0), call.budget, '  '));
const raw = takes(1, (call) =>
  toJson(call.value(0), call.budget).replace(/\\\\|\\u00(3c|3e|26)/g, (whole, code?: string) =>
    code ? String.fromCodePoint(parseInt(code, 16)) : whole,
  ),
);

/** Where sprig would turn a bad input into nil or into the text of its error, these fail. */
export const sprigEncodings: Library = {
  b64enc: toBase64,
  b64dec: fromBase64,
  toJson: compact,
  mustToJson: compact,
  toPrettyJson: pretty,
  mustToPrettyJson: pretty,
  toRawJson: raw,
  mustToRawJson: raw,
  fromJson: fromJsonText,
  mustFromJson: fromJsonText,
  sha1sum: digest(sha1),
  sha256sum: digest(sha256),
  sha512sum: digest(sha512),
};

function digest(hash: (bytes: Uint8Array) => Uint8Array): Builtin {
  return takes(1, (call) => {
    call.budget.spend(10 + call.text(0).length / 8);
    return Buffer.from(hash(Buffer.from(call.text(0)))).toString('hex');
  });
}

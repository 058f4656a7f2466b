import { cbc } from '@noble/ciphers/aes.js';
import { sha1 } from '@noble/hashes/legacy.js';
import { sha256, sha512 } from '@noble/hashes/sha2.js';
import { encodeBase64, hashSync } from 'bcryptjs';
import { failure } from '../../errors.ts';
import { takes, type Builtin, type Call, type Library } from '../call.ts';
import { Dict } from '../values.ts';
import { base64At } from './conversions.ts';
import { randomBytes } from './sprig-random.ts';

const blockSize = 16;
/** One hash takes about as long as this many plain steps, so an expression has room for two. */
const stepsPerBcrypt = 900_000;

export const sprigCrypto: Library = {
  sha1sum: digest(sha1),
  sha256sum: digest(sha256),
  sha512sum: digest(sha512),
  adler32sum: takes(1, (call) => {
    let [low, high] = [1, 0];
    for (const byte of bytesAt(call, 0)) {
      low = (low + byte) % 65_521;
      high = (high + low) % 65_521;
    }
    return String(high * 65_536 + low);
  }),
  bcrypt: takes(1, (call) => bcrypt(call, call.text(0))),
  htpasswd: takes(2, (call) => {
    if (call.text(0).includes(':')) throw failure(`${call.name}() needs a user name without ':'`);
    return `${call.text(0)}:${bcrypt(call, call.text(1))}`;
  }),
  encryptAES: takes(2, (call) => {
    if (call.text(1) === '') return '';
    const vector = randomBytes(call, blockSize);
    return Buffer.concat([vector, cbc(keyOf(call), vector).encrypt(bytesAt(call, 1))]).toString('base64');
  }),
  decryptAES: takes(2, (call) => {
    const [key, sealed] = [keyOf(call), base64At(call, 1)];
    if (sealed.length === 0) return '';
    try {
      const cipher = cbc(key, sealed.subarray(0, blockSize));
      return Buffer.from(cipher.decrypt(sealed.subarray(blockSize))).toString();
    } catch {
      throw failure(`${call.name}() cannot decrypt the text`, 'Check the password.');
    }
  }),
  buildCustomCert: takes(2, (call) => {
    const [certificate, key] = [base64At(call, 0).toString(), base64At(call, 1).toString()];
    if (!certificate.includes('-----BEGIN CERTIFICATE-----') || !key.includes(' PRIVATE KEY-----'))
      throw failure(`${call.name}() needs a certificate and a private key, each PEM in base64`);
    return Dict.of(Object.entries({ Cert: certificate, Key: key }));
  }),
};

function bytesAt(call: Call, index: number): Buffer {
  call.budget.spend(10 + call.text(index).length / 8);
  return Buffer.from(call.text(index));
}

function digest(hash: (bytes: Uint8Array) => Uint8Array): Builtin {
  return takes(1, (call) => Buffer.from(hash(bytesAt(call, 0))).toString('hex'));
}

/** The password itself, cut or padded with zeros to 256 bits. */
function keyOf(call: Call): Buffer {
  call.budget.spend(100);
  return Buffer.concat([bytesAt(call, 0)], 32);
}

function bcrypt(call: Call, password: string): string {
  if (Buffer.byteLength(password) > 72) throw failure(`${call.name}() takes a password of at most 72 bytes`);
  call.budget.spend(stepsPerBcrypt);
  return hashSync(password, `$2a$10$${encodeBase64(randomBytes(call, blockSize), blockSize)}`);
}

import { expect, test } from 'vitest';
import { checkContents } from './file-contents.ts';

const block = (label: string) => `-----BEGIN ${label}-----\nQUJD\n-----END ${label}-----\n`;
const [crt, key] = [block('CERTIFICATE'), block('PRIVATE KEY')];

test.for([
  ['certificate', ''],
  ['certificate', `# ours\r\n\r\n${crt.replaceAll('\n', ' \r\n  ')}`],
  [
    'certificate',
    `Certificate:\n    Data:\n        Version: 3\n${crt}subject=CN = ca\nissuer=CN = ca\n${crt}`,
  ],
  [
    'key',
    `Bag Attributes\n    localKeyID: 01\nKey Attributes: <No Attributes>\n${block('EC PARAMETERS')}${key}`,
  ],
  ['certificate and key', key + crt],
  ['bundle', `A partner\n=========\n${crt}${block('X509 CRL')}`],
] as const)('a %s may be written over %j', ([role, text]) => {
  expect(() => checkContents(text, role, 'file')).not.toThrow();
});

test.for([
  ['bundle', 'server: localhost\n', 'line 1 is something else'],
  ['bundle', JSON.stringify({ crt }), 'line 1 is something else'],
  ['bundle', crt + key, "block of the type 'private key'"],
  ['certificate', `${crt}\nlisten 443;\n`, 'line 5 is something else'],
  ['certificate and key', crt + key + block('DH PARAMETERS'), "'dh parameters'"],
  ['key', block('OPENSSH PRIVATE KEY'), "'openssh private key'"],
] as const)('a %s is not written over %j', ([role, text, message]) => {
  expect(() => checkContents(text, role, 'file')).toThrow(message);
});

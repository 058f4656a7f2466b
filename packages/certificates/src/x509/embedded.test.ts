import { expect, test } from 'vitest';
import { containsPem } from './embedded.ts';

const pem = `-----BEGIN CERTIFICATE-----\n${'QUJD'.repeat(16)}\n${'REVG'.repeat(16)}\n-----END CERTIFICATE-----\n`;

test.for([
  ['as it is', pem, true],
  ['indented, with CRLF', pem.replaceAll('\n', '\r\n    '), true],
  ['in JSON', JSON.stringify({ pem }), true],
  ['in a kubeconfig in a Secret', btoa(`client-certificate-data: ${btoa(pem)}\n`), true],
  ['in JSON, with CRLF', JSON.stringify(pem.replaceAll('\n', '\r\n')), true],
  ['as bare base64', 'QUJD'.repeat(16) + 'REVG'.repeat(16), true],
  ['another', btoa(pem.replace('QUJD', 'REVG')), false],
] as const)('a certificate is found in an object: %s', ([, text, found]) => {
  expect(containsPem({ data: { item: text } }, pem)).toBe(found);
});

import { expect, test } from 'vitest';
import { keyRedactor } from './hooks.ts';

const pem = `-----BEGIN CERTIFICATE-----\n${'QUJD'.repeat(16)}\n${'REVG'.repeat(16)}\n-----END CERTIFICATE-----\n`;

test("a hook's output loses its keys", () => {
  const lines = [
    'copying',
    '-----BEGIN EC PRIVATE KEY-----',
    'MHcCAQEE',
    '-----END EC PRIVATE KEY-----',
    `key: ${btoa(pem)}`,
    'done',
  ];
  expect(lines.map(keyRedactor())).toEqual([
    'copying',
    '(hidden)',
    '(hidden)',
    '(hidden)',
    'key: (hidden)',
    'done',
  ]);
});

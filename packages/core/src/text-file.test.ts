import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { limits, readTextFile } from './index.ts';

const folder = mkdtempSync(join(tmpdir(), 'belay-text-'));
afterAll(() => rmSync(folder, { recursive: true }));

function read(bytes: Buffer) {
  writeFileSync(join(folder, 'file'), bytes);
  return readTextFile(join(folder, 'file'));
}

const text = 'a: é😀\uFFFD\r\n';

test.each([
  ['UTF-8', Buffer.from(text)],
  ['UTF-8 with a mark', Buffer.from(`\uFEFF${text}`)],
  ['UTF-16LE', Buffer.from(`\uFEFF${text}`, 'utf16le')],
  ['UTF-16BE', Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
])('%s is read', async (_name, bytes) => {
  expect(await read(bytes)).toBe(text);
});

test.each([
  ['Latin-1', Buffer.from('a: 1\nb: é', 'latin1'), 'file:2:4: this is not UTF-8 text'],
  ['UTF-16 without a mark', Buffer.from('a: 1', 'utf16le'), 'file:1:2: this is not UTF-8 text'],
  ['a large file', Buffer.alloc(limits.bytes + 1, 'a'), 'larger than the limit of 8 MiB'],
])('%s is refused', async (_name, bytes, message) => {
  await expect(read(bytes)).rejects.toThrow(message);
});

test('a wrong path is named', async () => {
  await expect(readTextFile(join(folder, 'lost'))).rejects.toThrow('lost: no such file');
  await expect(readTextFile(folder)).rejects.toThrow('this is a folder');
});

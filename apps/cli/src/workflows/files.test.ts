import { mkdirSync, mkdtempSync, rmdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { filesIn } from './files.ts';

test("a folder that cannot be listed is the user's to fix", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'belay-test-'));
  // Its name is not UTF-8, which stops root too, as no permission would.
  const inner = Buffer.from(join(folder, 'caf\u00e9'), 'latin1');
  mkdirSync(inner);
  onTestFinished(() => [inner, folder].forEach((path) => rmdirSync(path)));
  await expect(filesIn([folder])).rejects.toMatchObject({
    code: 'UnreadableFile',
    object: expect.stringContaining(join(folder, 'caf')),
  });
});

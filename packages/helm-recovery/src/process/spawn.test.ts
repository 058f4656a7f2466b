import { tmpdir } from 'node:os';
import { expect, test } from 'vitest';
import { spawnGroup } from './spawn.ts';

const run = (script: string) =>
  spawnGroup({
    program: { name: 'sh', cwd: tmpdir() },
    args: ['-c', script],
    env: process.env,
    stdin: undefined,
  }).ended;

test("a program's background job does not keep it from ending", async () => {
  expect(await run('sleep 600 & echo done')).toMatchObject({ status: 0, stdout: 'done\n' });
});

test('only the end of what a program prints is kept', async () => {
  const { stdout } = await run('yes | head -n 200000; echo last');
  expect([stdout.length, stdout.slice(-5)]).toEqual([64 * 1024, 'last\n']);
});

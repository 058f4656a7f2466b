// These run the built program.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import manifest from '../package.json' with { type: 'json' };
import { serve, stagingEnv, temporaryFolder } from './program.fixture.ts';

const program = fileURLToPath(new URL('../bin/belay-executor.js', import.meta.url));

function start(args: string[], env = {}) {
  const child = spawn(process.execPath, [program, ...args], { env });
  const ended = Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]);
  return { child, ended: ended.then(([[code], stdout, stderr]) => ({ code, stdout, stderr })) };
}

test.each([
  [['--version'], { code: 0, stdout: `${manifest.version}\n` }],
  [['--help'], { code: 0, stdout: expect.stringContaining('Usage: belay-executor') }],
  [['unknown'], { code: 2, stdout: expect.stringContaining('Usage: belay-executor') }],
  [[], { code: 64, stderr: expect.stringContaining('BELAY_STEP_0 is not set') }],
])('belay-executor with the arguments %j', async (args, expected) => {
  expect(await start(args).ended).toMatchObject(expected);
});

test('SIGTERM during a download exits 143', async () => {
  const url = await serve(() => child.kill('SIGTERM'));
  const { child, ended } = start(
    ['stage'],
    stagingEnv({ http: { url } }, join(await temporaryFolder(), 'a')),
  );
  expect(await ended).toMatchObject({
    code: 143,
    stderr: expect.stringMatching(/^interrupted by SIGTERM\n/),
  });
});

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCommand } from './command.ts';
import { captureLog, envOf, run, serve, stagingEnv, temporaryFolder } from './program.fixture.ts';

const staging = async (artifact: object) => stagingEnv(artifact, join(await temporaryFolder(), 'a'));

test('staging that succeeds exits 0, and leaves the termination message empty', async () => {
  const env = await staging({ raw: { data: 'x' } });
  expect(await run('stage', env)).toEqual({ code: 0, message: '', log: '' });
});

test('staging that fails exits 64, with the cause as plain text', async () => {
  const url = await serve((_, response) => response.writeHead(403).end());
  const { code, message } = await run('stage', await staging({ http: { url } }));
  expect([code, message]).toEqual([64, expect.stringMatching(/the artifact 'a' .*got HTTP 403/)]);
});

test.each([
  [{}, 'BELAY_STEP_0 is not set'],
  [envOf({ format: 3 }), "Use the executor image of the controller's version."],
])('a step that cannot be read exits 64, and says why (%#)', async (env, cause) => {
  const { code, message } = await run('execute', env);
  expect([code, message]).toEqual([64, expect.stringContaining(cause)]);
});

test('outside a pod, the file for the termination message is not created', async () => {
  const [path, log] = [join(await temporaryFolder(), 'termination-log'), captureLog()];
  const env = await staging({ raw: { data: 'x' } });
  expect(await runCommand('stage', env, new AbortController().signal, path)).toBe(0);
  expect([existsSync(path), log()]).toEqual([
    false,
    expect.stringContaining('no termination message was left'),
  ]);
});

import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { createServer, type RequestListener } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { onTestFinished, vi } from 'vitest';
import { runCommand } from './command.ts';

export async function temporaryFolder() {
  const folder = await mkdtemp(join(tmpdir(), 'belay-executor-'));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** The URL of a new server on loopback. */
export async function serve(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${Object(server.address()).port}`;
}

/** The environment in which a controller passes `input` to the executor. */
export const envOf = (input: object) => ({
  BELAY_STEP_0: gzipSync(JSON.stringify(input)).toString('base64'),
});

export const stagingEnv = (artifact: object, to: string) =>
  envOf({ format: 2, copiesBusybox: false, inputs: [{ artifact: { name: 'a', ...artifact }, to }] });

/** Collects what the executor logs during this test. */
export function captureLog() {
  const write = vi.spyOn(process.stderr, 'write').mockImplementation(() => true);
  onTestFinished(() => write.mockRestore());
  return () => write.mock.calls.map(([text]) => text).join('');
}

/** Runs a command in this process, with an empty file for its termination message as the kubelet gives one. */
export async function run(
  name: 'execute' | 'stage',
  env: NodeJS.ProcessEnv,
  signal = new AbortController().signal,
) {
  const path = join(await temporaryFolder(), 'termination-log');
  await writeFile(path, '');
  const log = captureLog();
  const code = await runCommand(name, env, signal, path);
  return { code, message: await readFile(path, 'utf8'), log: log() };
}

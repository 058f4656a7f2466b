import { spawn, type ChildProcess } from 'node:child_process';
import type { HelmExit, StartRequest } from './watchdog-protocol.ts';

/** Starts `helm` as the leader of a process group. `ended` never rejects. */
export function spawnHelm({ args, env, stdin }: Pick<StartRequest, 'args' | 'env' | 'stdin'>): {
  readonly child: ChildProcess;
  readonly ended: Promise<HelmExit>;
} {
  const child = spawn('helm', args, { env, detached: true });
  const output = { stdout: '', stderr: '' };
  let error: NodeJS.ErrnoException | undefined;
  child.stdin.on('error', () => {}).end(stdin);
  child.stdout.setEncoding('utf8').on('data', (text: string) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (output.stderr += text));
  child.on('error', (cause) => (error = cause));
  // A plugin that outlives a killed Helm would hold its pipes open.
  child.on('exit', (_status, killedBy) => killedBy && signalGroup(child.pid, 'SIGKILL'));
  const ended = new Promise<HelmExit>((resolve) => {
    child.on('close', (status) => resolve({ status, ...output, startError: error?.code }));
  });
  return { child, ended };
}

/** Signals a process and those that it started, such as Helm's post-renderer and plugins. */
export function signalGroup(leader: number | undefined, signal: NodeJS.Signals): void {
  try {
    if (leader !== undefined) process.kill(-leader, signal);
  } catch {
    // It has ended already.
  }
}

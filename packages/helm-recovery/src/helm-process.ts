import { spawn, type ChildProcess } from 'node:child_process';
import { signalGroup } from './process-group.ts';
import type { Exit, StartOrder } from './watchdog-protocol.ts';

/** Starts `helm` as the leader of a process group. `ended` never rejects. */
export function spawnHelm({ args, env, stdin }: Pick<StartOrder, 'args' | 'env' | 'stdin'>): {
  readonly child: ChildProcess;
  readonly ended: Promise<Exit>;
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
  const ended = new Promise<Exit>((resolve) => {
    child.on('close', (status) => resolve({ status, ...output, startError: error?.code }));
  });
  return { child, ended };
}

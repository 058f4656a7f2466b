import { spawn, type ChildProcess } from 'node:child_process';
import type { HelmExit, StartRequest } from './watchdog-protocol.ts';

/** How many characters are kept of each stream of another program than Helm. */
const tailLength = 64 * 1024;
/** How long its streams are read once it has ended. A daemon that left its group may never close them. */
const drainTime = 1000;

/** Starts `helm`, or `program`, as the leader of a process group. `ended` never rejects. */
export function spawnGroup({ args, env, stdin, program }: Omit<StartRequest, 'type' | 'id' | 'writes'>): {
  readonly child: ChildProcess;
  readonly ended: Promise<HelmExit>;
} {
  const child = spawn(program?.name ?? 'helm', args, { env, cwd: program?.cwd, detached: true });
  const output = { stdout: '', stderr: '' };
  let error: NodeJS.ErrnoException | undefined;
  child.stdin.on('error', () => {}).end(stdin);
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text: string) => {
      output[stream] = program ? (output[stream] + text).slice(-tailLength) : output[stream] + text;
    });
  }
  child.on('error', (cause) => (error = cause));
  child.on('exit', (_status, killedBy) => {
    // A plugin that outlives a killed Helm would hold its pipes open, as would a script's background job.
    if (killedBy || program) signalGroup(child.pid, 'SIGKILL');
    if (program) setTimeout(() => child.stdio.forEach((stream) => stream?.destroy()), drainTime).unref();
  });
  const ended = new Promise<HelmExit>((resolve) => {
    child.on('close', (status, signal) =>
      resolve({ status, killedBy: signal ?? undefined, ...output, startError: error?.code }),
    );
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

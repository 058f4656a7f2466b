import { spawn, type ChildProcess } from 'node:child_process';

export type Environment = Readonly<Record<string, string | undefined>>;

/** A program and its arguments. No shell reads it. */
export type CommandLine = readonly [program: string, ...args: string[]];

export interface Launch {
  /** Over this process's own. */
  readonly env?: Environment | undefined;
  readonly stdin?: string | undefined;
}

export interface Exit {
  /** Null when a signal ended it. */
  readonly status: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface Running {
  readonly child: ChildProcess;
  readonly ended: Promise<Exit>;
}

export function startCommand([program, ...args]: CommandLine, { env, stdin }: Launch = {}): Running {
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text: string) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (output.stderr += text));
  child.stdin.on('error', () => {}).end(stdin);
  const ended = new Promise<Exit>((resolve, reject) => {
    child.once('error', reject).once('close', (status) => resolve({ status, ...output }));
  });
  return { child, ended };
}

export function isRunning(child: ChildProcess): boolean {
  return child.exitCode === null && child.signalCode === null;
}

/** Its standard output. Rejects unless it exits 0. */
export async function outputOf({ child, ended }: Running): Promise<string> {
  const { status, stdout, stderr } = await ended;
  if (status === 0) return stdout;
  throw new Error(`${child.spawnargs.join(' ')} ended with ${status ?? child.signalCode}:\n${stderr}`);
}

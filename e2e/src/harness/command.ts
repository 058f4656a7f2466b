import { spawn, type ChildProcess, type ChildProcessWithoutNullStreams } from 'node:child_process';

export type Environment = Readonly<Record<string, string | undefined>>;

/** A program and its arguments. No shell reads it. */
export type CommandLine = readonly [program: string, ...args: string[]];

export interface Launch {
  /** Added to this process's environment. `undefined` removes a variable. */
  readonly env?: Environment | undefined;
  readonly stdin?: string | Buffer | undefined;
  readonly cwd?: string | undefined;
  /** Start it in a process group of its own. */
  readonly detached?: boolean;
  /** Milliseconds after which it is killed. */
  readonly timeout?: number;
}

export interface Exit {
  /** Null when a signal ended it. */
  readonly status: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface Running {
  readonly child: ChildProcessWithoutNullStreams;
  readonly ended: Promise<Exit>;
  /** Its standard error so far. */
  readonly log: () => string;
  /** Resolves once its standard error matches. Rejects if it ends first. */
  readonly waitForLog: (pattern: RegExp) => Promise<RegExpExecArray>;
}

export function startCommand(
  [program, ...args]: CommandLine,
  { env, stdin, ...options }: Launch = {},
): Running {
  // Node parses extra CA certificates at every start. That can triple its start-up time and distort the benchmarks.
  const inherited = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
  const child = spawn(program, args, { ...options, killSignal: 'SIGKILL', env: { ...inherited, ...env } });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text: string) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (output.stderr += text));
  child.stdin.on('error', () => {}).end(stdin);
  const ended = new Promise<Exit>((resolve, reject) => {
    child.once('error', reject).once('close', (status) => resolve({ status, ...output }));
  });
  const waitForLog: Running['waitForLog'] = (pattern) =>
    new Promise((resolve, reject) => {
      const check = (): void => {
        const match = pattern.exec(output.stderr);
        if (match === null) return;
        child.stderr.off('data', check);
        resolve(match);
      };
      child.stderr.on('data', check);
      check();
      ended.then(
        ({ status, stderr }) =>
          reject(new Error(`ended with ${status} before it logged ${pattern}:\n${stderr}`)),
        reject,
      );
    });
  return { child, ended, waitForLog, log: () => output.stderr };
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

/** Like `Promise.all`, but it rejects only once all the work has ended. */
export async function allEnded<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}

/** Stops at the first command that fails, also inside a pipe, and shows each one on standard error. */
export function bash(script: string): CommandLine {
  return ['bash', '-euxo', 'pipefail', '-c', script];
}

import { execFile } from 'node:child_process';
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { BelayError, formatDuration, messageOf } from '@belay/core';

export interface ProgramOptions {
  readonly env?: Readonly<Record<string, string | undefined>> | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((message: string) => void) | undefined;
}

/** The first executable file of that name in these folders. */
export function findProgram(name: string, folders: readonly (string | undefined)[]): string | undefined {
  return folders.flatMap((folder) => (folder ? [resolve(folder, name)] : [])).find(isExecutable);
}

export function searchPath({ env = process.env }: ProgramOptions): string[] {
  return env.PATH?.split(delimiter) ?? [];
}

/** Where installed programs are kept. */
export function cacheFolder({ env = process.env }: ProgramOptions = {}): string {
  return env.BELAY_CACHE_DIR || join(env.XDG_CACHE_HOME || join(env.HOME ?? homedir(), '.cache'), 'belay');
}

/**
 * The `bin` folder of these conda-forge packages (`name=version`), installed into the cache on first use.
 * It appears whole or not at all, so an interrupted or concurrent install does no harm.
 */
export async function installPackages(
  packages: readonly string[],
  options: ProgramOptions = {},
): Promise<string> {
  const { env = process.env, signal, onProgress } = options;
  const cache = cacheFolder(options);
  const prefix = resolve(cache, packages.join('_').replaceAll('=', '-'));
  const bin = join(prefix, 'bin');
  if (existsSync(bin)) return bin;

  const installer = findInstaller(packages, options);
  await mkdir(dirname(prefix), { recursive: true });
  const staging = await mkdtemp(`${prefix}.partial-`);
  const startedAt = Date.now();
  onProgress?.(`Installing ${packages.join(' and ')} from conda-forge into ${cache}; this happens once`);
  const ticker = setInterval(
    () => onProgress?.(`Still installing (${formatDuration(Date.now() - startedAt)})`),
    10_000,
  );
  try {
    const target = join(staging, 'prefix');
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    const args = ['create', '--yes', '--quiet', '--prefix', target, ...channel, ...packages];
    await promisify(execFile)(installer, args, { env, signal });
    await rename(target, prefix);
  } catch (cause) {
    signal?.throwIfAborted();
    // Another process may have finished the same install first.
    if (existsSync(bin)) return bin;
    throw new BelayError('SandboxFailed', `could not install from conda-forge: ${messageOf(cause).trim()}`, {
      remedy: 'Check the network, or put the programs on PATH yourself.',
      cause,
    });
  } finally {
    clearInterval(ticker);
    await rm(staging, { recursive: true, force: true });
  }
  return bin;
}

function findInstaller(packages: readonly string[], options: ProgramOptions): string {
  const { MAMBA_EXE, CONDA_EXE } = options.env ?? process.env;
  // A shell set up by these tools has them as functions, with the real program in a variable.
  const candidates = ['micromamba', 'mamba', 'conda'].map((name) => findProgram(name, searchPath(options)));
  const installer = [...candidates, MAMBA_EXE, CONDA_EXE].find((path) => path && isExecutable(path));
  if (installer !== undefined) return installer;
  throw new BelayError('SandboxFailed', `nothing here can install ${packages.join(' and ')}`, {
    remedy:
      'Install micromamba (https://mamba.readthedocs.io), mamba or conda; or put etcd, kube-apiserver and ' +
      'kube-controller-manager on PATH or in the folder that KUBEBUILDER_ASSETS names.',
  });
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

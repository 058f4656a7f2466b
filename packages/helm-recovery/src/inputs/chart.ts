import { existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, readFile, stat, writeFile } from 'node:fs/promises';
import { basename, isAbsolute, join, resolve } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { BelayError, sleep, stringifyJson, systemCodeOf } from '@belay/core';
import { parseTar } from 'nanotar';
import { finalError, isTransient } from '../diagnosis/failure.ts';
import { spell, type Flag } from '../helm/arguments.ts';
import { censor, withoutCredentials } from '../helm/secrecy.ts';
import { passed } from '../helm/translate.ts';
import type { Workbench } from './workbench.ts';

export interface Credentials {
  readonly username: string;
  readonly password: string;
}

/** A chart as one archive, so that every attempt gets the same version and the same bytes. */
export interface PinnedChart {
  readonly archive: string;
  /** As the user wrote it, but for any password or token. */
  readonly name: string;
  /** Flags that the upgrade itself still needs. */
  readonly args: readonly string[];
}

const downloadTries = 3;
/** Helm refuses a chart that unpacks to more than 100 MiB. */
const largestChart = 128 * 2 ** 20;

/** Packs a folder, copies an archive, or downloads. `credentials` never reach a command line. */
export async function pinChart(
  bench: Workbench,
  chart: string,
  credentials: Credentials | undefined,
): Promise<PinnedChart> {
  const { helm, flags, folder, scratch, signal } = bench;
  const destination = join(scratch, 'chart');
  await mkdir(destination);
  const path = resolve(folder, chart.trim());
  const verifying = flags
    .for('fetch')
    .filter(({ name }) => name === 'verify' || name === 'keyring')
    .map(spell);
  let args: string[] = [];

  if (flags.value('repo') || !existsSync(path)) {
    if (!flags.value('repo') && (isAbsolute(chart) || /^\.|^[^/]*$/.test(chart))) {
      throw refusal(
        chart,
        'there is no chart at this path',
        'Give a folder, an archive, REPO/NAME, a URL or oci://.',
      );
    }
    await download(bench, { chart, credentials, destination });
  } else if ((await stat(path)).isDirectory()) {
    if (flags.isOn('verify')) throw refusal(chart, 'a folder cannot be verified', 'Give the signed archive.');
    await pack(bench, { chart, path, destination });
  } else {
    const archive = join(destination, basename(path));
    for (const suffix of existsSync(`${path}.prov`) ? ['', '.prov'] : ['']) {
      await copyFile(path + suffix, archive + suffix).catch((cause: unknown) => {
        throw refusal(
          chart + suffix,
          `cannot copy it (${systemCodeOf(cause)})`,
          'Check that it is a file that you can read, and that TMPDIR has room.',
        );
      });
    }
    args = verifying;
    const { status, stderr } = await helm.run(['show', 'chart', ...args], [archive], { signal, local: true });
    if (status !== 0) throw unloadable(chart, stderr.replaceAll(archive, chart));
  }
  const [file = ''] = (await readdir(destination)).filter((name) => !name.endsWith('.prov'));
  return { archive: join(destination, file), name: withoutCredentials(chart), args };
}

/** As in Helm, dependencies are updated only if some are missing. */
async function pack(
  bench: Workbench,
  { chart, path, destination }: { chart: string; path: string; destination: string },
): Promise<void> {
  const { helm, flags, signal } = bench;
  let exit = await helm.run(['package', `--destination=${destination}`], [path], { signal, local: true });
  if (exit.status !== 0 && flags.isOn('dependency-update')) {
    const common = await fetchFlags(bench, destination);
    exit = await helm.run(['package', '--dependency-update', ...common], [path], { signal });
  }
  if (exit.status !== 0) throw unloadable(chart, exit.stderr);
}

async function fetchFlags({ helm, flags }: Workbench, destination: string): Promise<string[]> {
  return [`--destination=${destination}`, ...passed(flags, (await helm.version).major, 'every')];
}

function unloadable(chart: string, stderr: string): BelayError {
  const remedy = /missing in charts/.test(stderr) ? 'Add --dependency-update.' : 'Check it with helm lint.';
  return refusal(chart, `the chart does not load: ${finalError(stderr)}`, remedy);
}

interface Download {
  readonly chart: string;
  readonly credentials: Credentials | undefined;
  readonly destination: string;
}

async function download(bench: Workbench, { chart, credentials, destination }: Download): Promise<void> {
  const common = await fetchFlags(bench, destination);
  const { helm, flags, scratch, signal } = bench;
  const [repo, password] = [flags.value('repo'), flags.value('password')];
  const login = credentials ?? (password ? { username: flags.value('username') ?? '', password } : undefined);
  const given = (keep: (flag: Flag) => boolean): string[] => flags.for('fetch').filter(keep).map(spell);
  const call = async (
    words: readonly string[],
    operands: readonly string[],
    stdin?: string,
  ): Promise<void> => {
    for (let tries = 1; ; tries++) {
      const { status, stderr } = await helm.run(words, operands, { signal, stdin });
      if (status === 0) return;
      if (tries === downloadTries || !(status === null || isTransient(stderr))) {
        const reason = `cannot fetch the chart: ${censor(finalError(stderr), [login?.password ?? ''])}`;
        throw refusal(chart, reason, 'Check its name, version and repository, and the credentials.');
      }
      await sleep(tries * 1000, signal);
    }
  };
  const anonymous = given(({ name }) => name !== 'username' && name !== 'password');

  const registry = /^oci:\/\/([^/]+)/.exec(chart)?.[1];
  if (login && registry) {
    const config = join(scratch, 'registry.json');
    const auth = Buffer.from(`${login.username}:${login.password}`).toString('base64');
    const host = /^(registry-1\.)?docker\.io$/.test(registry) ? 'https://index.docker.io/v1/' : registry;
    await writeFile(config, stringifyJson({ auths: { [host]: { auth } } }), { mode: 0o600 });
    return call(['pull', ...common, ...anonymous, `--registry-config=${config}`], [chart]);
  }
  if (login && repo) {
    const home = [
      `--repository-config=${join(scratch, 'repositories.yaml')}`,
      `--repository-cache=${join(scratch, 'cache')}`,
    ];
    const transport = given(({ name }) => /-file$|^insecure|^pass-credentials$/.test(name));
    await call(
      ['repo', 'add', `--username=${login.username}`, '--password-stdin', ...transport, ...home],
      ['belay', repo],
      login.password,
    );
    return call(
      ['pull', ...common, ...anonymous.filter((flag) => !flag.startsWith('--repo=')), ...home],
      [`belay/${chart}`],
    );
  }
  if (credentials)
    throw refusal(chart, 'credentials can be used only with a repo or an oci:// chart', "Set 'repo'.");
  // Helm has no other way to take a password for these, and the user has typed it on a command line already.
  return call(['pull', ...common, ...given(() => true)], [chart]);
}

/** The archive's files by path, the chart's own folder left out. Its times and order do not count. */
export async function filesOf({ archive }: PinnedChart): Promise<Map<string, Uint8Array>> {
  const entries = parseTar(gunzipSync(await readFile(archive), { maxOutputLength: largestChart }));
  const files = entries.map(
    ({ name, data = new Uint8Array() }) => [name.replace(/^[^/]*\//, ''), data] as const,
  );
  return new Map(files.toSorted(([a], [b]) => (a < b ? -1 : 1)));
}

function refusal(chart: string, reason: string, remedy: string): BelayError {
  return new BelayError('InvalidChart', reason, { object: withoutCredentials(chart), remedy });
}

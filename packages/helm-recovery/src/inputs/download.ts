import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { backoff, sleep, stringifyJson } from '@belay/core';
import { formatFlag, type Flag } from '../helm/arguments.ts';
import { finalError, isTransient } from '../helm/failure.ts';
import { forwardedFlags } from '../helm/translate.ts';
import { redact } from '../redaction/redact.ts';
import { chartError } from './chart-files.ts';
import type { InputContext } from './input-context.ts';

export interface Credentials {
  readonly username: string;
  readonly password: string;
}

const downloadTries = 3;

/** Fetches the archive into `destination`. `credentials` never reach a command line. */
export async function download(
  context: InputContext,
  chart: string,
  destination: string,
  credentials: Credentials | undefined,
): Promise<void> {
  const { helm, flags, scratch, signal } = context;
  const common = [
    `--destination=${destination}`,
    ...forwardedFlags(flags, (await helm.version).major, 'every'),
  ];
  const [repo, password] = [flags.value('repo'), flags.value('password')];
  const login = credentials ?? (password ? { username: flags.value('username') ?? '', password } : undefined);
  const given = (keep: (flag: Flag) => boolean): string[] => flags.for('fetch').filter(keep).map(formatFlag);
  const call = async (
    words: readonly string[],
    operands: readonly string[],
    stdin?: string,
  ): Promise<void> => {
    for (let tries = 1; ; tries++) {
      const { status, stderr } = await helm.run(words, operands, { signal, stdin });
      if (status === 0) return;
      if (tries === downloadTries || !(status === null || isTransient(stderr))) {
        const reason = `cannot fetch the chart: ${redact(finalError(stderr), [login?.password ?? ''])}`;
        throw chartError(reason, 'Check its name, version and repository, and the credentials.');
      }
      await sleep(backoff(tries - 1, { initial: 1000, max: 2000 }), signal);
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
    throw chartError('credentials can be used only with a repo or an oci:// chart', "Set 'repo'.");
  // Helm has no other way to take a password for these, and the user has typed it on a command line already.
  return call(['pull', ...common, ...given(() => true)], [chart]);
}

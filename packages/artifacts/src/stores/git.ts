// Clones with the real git. Its credentials reach it in variables and a temporary file, and are left in no clone.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BelayError, systemCodeOf } from '@belay/core';
import { basicAuth } from '@belay/kube/web';
import type { Location } from '@belay/workflow';
import { secretText, type StoreAccess } from './store.ts';

type Settings = NonNullable<Location['git']>;

/** git gives these no exit status of their own. */
const transientMessages =
  /Could not resolve|Failed to connect|Connection (refused|reset|timed out)|returned error: (429|50[0234])|early EOF|too slow|RPC failed/i;

export async function cloneRepository(
  settings: Settings,
  folder: string,
  access: StoreAccess,
): Promise<void> {
  const { repo, revision, branch, singleBranch, depth, fetch = [], disableSubmodules } = settings;
  const home = await mkdtemp(join(tmpdir(), 'git-'));
  try {
    const env = await environmentOf(settings, home, access);
    const git = (...args: string[]): Promise<string> => runGit(['-C', folder, ...args], env, access.signal);
    const shallow = depth ? [`--depth=${depth}`] : [];
    const branches = singleBranch ? ['--single-branch', `--branch=${branch}`] : ['--no-single-branch'];
    await runGit(
      ['clone', '--quiet', '--template=', ...shallow, ...branches, '--', repo, folder],
      env,
      access.signal,
    );
    const fetchFrom = (...refs: string[]): Promise<string> =>
      git('fetch', '--quiet', '--update-head-ok', ...shallow, '--', 'origin', ...refs);
    if (fetch.length > 0) await fetchFrom(...fetch);
    if (revision) {
      const find = (name: string): Promise<string | undefined> =>
        git('rev-parse', '--verify', '--end-of-options', `${name}^{commit}`).catch(() => undefined);
      const commit =
        (await find(revision)) ?? (await find(`origin/${revision.replace(/^refs\/heads\//, '')}`));
      // A shallow clone may lack it.
      if (commit === undefined) await fetchFrom(revision);
      await git('checkout', '--quiet', '--force', '--detach', commit ?? 'FETCH_HEAD');
    }
    if (!disableSubmodules && existsSync(join(folder, '.gitmodules')))
      await git('submodule', '--quiet', 'update', '--init', '--recursive');
  } finally {
    await rm(home, { recursive: true, force: true });
  }
}

async function environmentOf(
  settings: Settings,
  home: string,
  access: StoreAccess,
): Promise<NodeJS.ProcessEnv> {
  const {
    repo,
    usernameSecret,
    passwordSecret,
    sshPrivateKeySecret,
    insecureIgnoreHostKey,
    insecureSkipTLS,
  } = settings;
  const [username, password, key] = await Promise.all(
    [usernameSecret, passwordSecret, sshPrivateKeySecret].map((reference) => secretText(access, reference)),
  );
  const config: [string, string][] = [
    ['http.sslVerify', String(!insecureSkipTLS)],
    ['http.lowSpeedLimit', '1'],
    ['http.lowSpeedTime', '60'],
    // The volume's folders may be another user's.
    ['safe.directory', '*'],
  ];
  // A submodule on another host does not get the login.
  if ((username ?? password) !== undefined && URL.canParse(repo))
    config.push([
      `http.${new URL(repo).origin}/.extraHeader`,
      basicAuth(username ?? '', password ?? '').join(': '),
    ]);
  if (key !== undefined) await writeFile(join(home, 'key'), `${key}\n`, { mode: 0o600 });
  const ssh = [
    'ssh -o BatchMode=yes -o LogLevel=ERROR -o ConnectTimeout=60 -o ServerAliveInterval=20',
    ...(repo.includes('@') ? [] : ['-l git']),
    insecureIgnoreHostKey
      ? '-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o GlobalKnownHostsFile=/dev/null'
      : '-o StrictHostKeyChecking=yes',
    ...(key === undefined ? [] : ['-o IdentitiesOnly=yes -i "$HOME/key"']),
  ];
  return {
    ...process.env,
    HOME: home,
    LC_ALL: 'C',
    GIT_TERMINAL_PROMPT: '0',
    // Not `file`, which could read this container's Secrets, nor `ext`, which runs commands.
    GIT_ALLOW_PROTOCOL: 'http:https:ssh:git',
    GIT_SSH_COMMAND: ssh.join(' '),
    GIT_CONFIG_COUNT: String(config.length),
    ...Object.fromEntries(
      config.flatMap(([name, value], index) => [
        [`GIT_CONFIG_KEY_${index}`, name] as const,
        [`GIT_CONFIG_VALUE_${index}`, value] as const,
      ]),
    ),
  };
}

function runGit(args: string[], env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile('git', args, { env, signal }, (error, stdout, stderr) => {
      if (error === null) return resolve(stdout.trim());
      if (systemCodeOf(error) === 'ENOENT')
        return reject(
          new BelayError('ArtifactFailed', 'the executor image has no git', {
            remedy: 'Build it on a base that has.',
          }),
        );
      const said = stderr
        .trim()
        .replace(/\/\/[^/@\s]*@/g, '//')
        .replace(/\s+/g, ' ')
        .slice(0, 400);
      const remedy = /Host key verification/.test(said)
        ? "Add the host's key to /etc/ssh/ssh_known_hosts of the container 'init', or set insecureIgnoreHostKey."
        : 'Check its address, revision and credentials.';
      return reject(
        new BelayError(
          transientMessages.test(said) ? 'Unreachable' : 'ArtifactFailed',
          said || 'git failed',
          { remedy },
        ),
      );
    });
  });
}

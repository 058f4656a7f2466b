// A real PostgreSQL on loopback, from Debian's package. The server refuses to run as root, so root runs it as `postgres`.
import { existsSync, readdirSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { JsonObject } from '@belay/core';
import { outputOf, startCommand, type Running } from './command.ts';
import { listenOnLoopback } from './loopback.ts';

/** The data of the Secret `database`, which `settings` names. */
export const databaseLogin = { username: 'tester', password: 'not:a secret/@' };

export interface Postgres extends AsyncDisposable {
  readonly port: number;
  /** The file of its self-signed certificate, which is for the address 127.0.0.1. */
  readonly certificate: string;
  /** `persistence.postgresql` for a database. */
  settings(database: string): JsonObject;
  /** The rows that `psql` prints, with `|` between columns. */
  query(database: string, sql: string): Promise<string>;
  /** Breaks every connection, as a crash would. */
  stop(): Promise<void>;
  start(): Promise<void>;
}

function programPath(name: string): string {
  const root = '/usr/lib/postgresql';
  const versions = existsSync(root) ? readdirSync(root).toSorted((a, b) => Number(b) - Number(a)) : [];
  const path = versions.map((version) => join(root, version, 'bin', name)).find(existsSync);
  if (path === undefined) throw new Error('PostgreSQL is missing. Run: apt-get install postgresql');
  return path;
}

export async function startPostgres(): Promise<Postgres> {
  const folder = await mkdtemp(join(tmpdir(), 'belay-postgres-'));
  const isRoot = process.getuid?.() === 0;
  const account = isRoot ? ['--reuid=postgres', '--regid=postgres', '--clear-groups'] : [];
  // It ends with this process, even if that is killed.
  const run = (...command: string[]): Running =>
    startCommand(['setpriv', ...account, '--pdeathsig=QUIT', ...command], {
      cwd: folder,
      env: { LC_ALL: 'C' },
    });
  const { username, password } = databaseLogin;
  await writeFile(join(folder, 'password'), password);
  if (isRoot) await outputOf(startCommand(['chown', '-R', 'postgres', folder]));
  const initial = [
    `--username=${username}`,
    '--pwfile=password',
    '--auth=scram-sha-256',
    '--encoding=UTF8',
    '--no-sync',
  ];
  await outputOf(run(programPath('initdb'), '--pgdata=data', ...initial));
  const request =
    'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=database -addext subjectAltName=IP:127.0.0.1';
  await outputOf(
    run('openssl', ...request.split(' '), '-keyout', 'data/server.key', '-out', 'data/server.crt'),
  );
  const probe = createServer();
  const port = await listenOnLoopback(probe);
  probe.close();

  // The zone is not UTC, to show that no time depends on it.
  const options = `listen_addresses=127.0.0.1 port=${port} unix_socket_directories= ssl=on fsync=off timezone=Asia/Tokyo`;
  let server: Running | undefined;
  const postgres: Postgres = {
    port,
    certificate: join(folder, 'data/server.crt'),
    settings: (database) => ({
      host: '127.0.0.1',
      port,
      database,
      tableName: 'argo_workflows',
      userNameSecret: { name: 'database', key: 'username' },
      passwordSecret: { name: 'database', key: 'password' },
    }),
    async query(database, sql) {
      const env = { PGHOST: '127.0.0.1', PGPORT: String(port), PGUSER: username, PGPASSWORD: password };
      const psql = startCommand([programPath('psql'), '-XAtq', '-vON_ERROR_STOP=1', database], {
        env,
        stdin: sql,
      });
      return (await outputOf(psql)).trim();
    },
    async start() {
      server = run(
        programPath('postgres'),
        '-D',
        'data',
        ...options.split(' ').map((option) => `--${option}`),
      );
      await server.waitForLog(/ready to accept connections/);
    },
    async stop() {
      server?.child.kill('SIGQUIT');
      await server?.ended;
    },
    async [Symbol.asyncDispose]() {
      await postgres.stop();
      await rm(folder, { recursive: true, force: true });
    },
  };
  await postgres.start();
  return postgres;
}

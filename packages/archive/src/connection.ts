// Opens a pool of connections. This is the only file that loads the client.
import { readFile } from 'node:fs/promises';
import type { ConnectionOptions } from 'node:tls';
import { messageOf } from '@belay/core';
import { Pool } from 'pg';
import type { Persistence, PostgresSettings } from './settings.ts';

export interface Login {
  readonly user: string;
  readonly password: string;
}

/** A connection that has gone silent is given up after this long. */
const queryTimeout = 30_000;

/** Resolves once the server has accepted a connection. */
export async function connect(settings: Persistence, server: PostgresSettings, login: Login): Promise<Pool> {
  const { maxOpenConns, maxIdleConns = 2, connMaxLifetime = 0 } = settings.connectionPool ?? {};
  const open = async (ssl: ConnectionOptions | false): Promise<Pool> => {
    const pool = new Pool({
      ...login,
      host: server.host,
      port: server.port || 5432,
      database: server.database,
      ssl,
      application_name: 'belay',
      max: maxOpenConns || 10,
      min: maxIdleConns,
      maxLifetimeSeconds: connMaxLifetime / 1000,
      connectionTimeoutMillis: (settings.connectionTimeoutSeconds || 5) * 1000,
      query_timeout: queryTimeout,
      keepAlive: true,
      allowExitOnIdle: true,
      // Starting parallel workers for a page takes longer than reading it.
      // oxlint-disable-next-line typescript/no-misused-promises -- The pool awaits it, though its types do not say so.
      onConnect: (client) => client.query('set max_parallel_workers_per_gather = 0'),
    });
    // The pool drops an idle connection that breaks, and the next query opens another.
    pool.on('error', () => {});
    (await pool.connect()).release();
    return pool;
  };
  const mode = server.ssl === false ? 'disable' : server.sslMode || (server.ssl ? 'prefer' : 'disable');
  if (mode === 'disable') return open(false);
  try {
    return await open(await tlsOptionsFor(mode));
  } catch (error) {
    const mayBePlain = mode === 'prefer' || mode === 'allow';
    if (mayBePlain && messageOf(error).includes('does not support SSL')) return open(false);
    throw error;
  }
}

/** The modes and the variables are libpq's. */
async function tlsOptionsFor(mode: PostgresSettings['sslMode']): Promise<ConnectionOptions> {
  const { PGSSLROOTCERT, PGSSLCERT, PGSSLKEY } = process.env;
  const [ca, cert, key] = await Promise.all(
    [PGSSLROOTCERT, PGSSLCERT, PGSSLKEY].map(async (path) => (path ? readFile(path) : undefined)),
  );
  return {
    ca,
    cert,
    key,
    rejectUnauthorized:
      mode === 'verify-full' || mode === 'verify-ca' || (mode === 'require' && ca !== undefined),
    ...(mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  };
}

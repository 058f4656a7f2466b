import { BelayError, messageOf, stringifyJson, systemCodeOf } from '@belay/core';
import type { Pool, QueryResultRow } from 'pg';
import type { Persistence, PostgresSettings, SecretKey } from './settings.ts';
import type { Statement } from './statement.ts';
import { prepareTables, type Layout } from './tables.ts';

interface Session extends Layout {
  readonly pool: Pool;
}

/** For this long after a failure to connect, callers get that failure at once. */
const reconnectDelay = 2000;

/** The connections for the current settings. They are opened on first use, and again after an outage, with the Secrets read anew. */
export class Database {
  readonly #settings: () => Persistence | undefined;
  readonly #readSecret: (reference: SecretKey) => Promise<string>;
  #current: { readonly key: string; readonly session: Promise<Session>; expiresAt: number } | undefined;

  constructor(
    settings: () => Persistence | undefined,
    readSecret: (reference: SecretKey) => Promise<string>,
  ) {
    this.#settings = settings;
    this.#readSecret = readSecret;
  }

  /** Rejects with `Unreachable`. */
  open(): Promise<Session> {
    const settings = this.#settings();
    if (settings?.postgresql === undefined) throw new BelayError('Usage', 'no archive is configured');
    const key = stringifyJson(settings);
    if (this.#current?.key === key && Date.now() < this.#current.expiresAt) return this.#current.session;
    this.close();
    const session = this.#connect(settings, settings.postgresql);
    const current = (this.#current = { key, session, expiresAt: Infinity });
    session.catch(() => (current.expiresAt = Date.now() + reconnectDelay));
    return session;
  }

  async query<Row extends QueryResultRow>(build: (layout: Layout) => Statement): Promise<Row[]> {
    const opened = this.open();
    const session = await opened;
    const { text, values } = build(session);
    try {
      return (await session.pool.query<Row>(text, [...values])).rows;
    } catch (error) {
      // These two classes of SQLSTATE blame the data. Any other failure may be an outage, or a change of password or tables.
      if (/^2[23]\w{3}$/.test(systemCodeOf(error) ?? ''))
        throw new BelayError('Usage', `the archive's database refused it: ${messageOf(error)}`);
      if (this.#current?.session === opened) this.close();
      throw unreachable(error);
    }
  }

  /** Queries that are running may finish. */
  close(): void {
    this.#current?.session.then(({ pool }) => pool.end()).catch(() => {});
    this.#current = undefined;
  }

  async #connect(settings: Persistence, server: PostgresSettings): Promise<Session> {
    let pool: Pool | undefined;
    try {
      const [{ connect }, user, password] = await Promise.all([
        import('./connection.ts'),
        this.#readSecret(server.userNameSecret),
        this.#readSecret(server.passwordSecret),
      ]);
      pool = await connect(settings, server, { user, password });
      return { pool, ...(await prepareTables(pool, settings)) };
    } catch (error) {
      void pool?.end();
      throw unreachable(error);
    }
  }
}

function unreachable(cause: unknown): BelayError {
  // The error for a name with several addresses has a code and no message.
  return new BelayError('Unreachable', `cannot use the archive: ${messageOf(cause) || systemCodeOf(cause)}`, {
    remedy: "Check its database, and the controller's setting persistence.",
  });
}

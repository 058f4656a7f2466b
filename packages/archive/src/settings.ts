// Argo's `persistence` setting.
import { parseDuration, selectorSchema } from '@belay/core';
import * as z from 'zod/mini';

const count = z.optional(z.int().check(z.minimum(0)));
const flag = z.optional(z.boolean());
const filled = z.string().check(z.minLength(1));
const secretKey = z.strictObject({ name: filled, key: filled, optional: flag });

function millisecondsIn(text: string): number | undefined {
  try {
    return parseDuration(text || '0', { days: true });
  } catch {
    return undefined;
  }
}

/** Gives milliseconds. Zero means no limit. */
const duration = z.optional(
  z.pipe(
    z
      .string()
      .check(z.refine((text) => millisecondsIn(text) !== undefined, 'must be a time such as 12h or 30d')),
    z.transform(millisecondsIn),
  ),
);

const tokenLogin = z.optional(
  z
    .object({ enabled: flag })
    .check(z.refine(({ enabled }) => !enabled, 'is not supported by Belay. Sign in with passwordSecret')),
);

const postgresql = z.strictObject({
  host: filled,
  port: z.optional(z.int().check(z.minimum(0), z.maximum(65_535))),
  database: filled,
  tableName: z.optional(z.string().check(z.regex(/^(?:[a-z_]\w{0,55})?$/i, 'must be a plain SQL name'))),
  userNameSecret: secretKey,
  passwordSecret: secretKey,
  ssl: flag,
  sslMode: z.optional(z.enum(['', 'disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'])),
  azureToken: tokenLogin,
  awsRDSToken: tokenLogin,
});

export const persistenceSchema = z
  .strictObject({
    postgresql: z.optional(postgresql),
    mysql: z.optional(z.never('is not supported by Belay. Move the archive to PostgreSQL')),
    nodeStatusOffLoad: z.optional(
      z.literal(false, 'is not supported by Belay, which keeps nodes in the Workflow. Set it to false'),
    ),
    archive: flag,
    archiveLabelSelector: z.optional(selectorSchema),
    archiveTTL: duration,
    clusterName: z.optional(z.string().check(z.maxLength(64))),
    skipMigration: flag,
    connectionPool: z.optional(
      z.strictObject({ maxIdleConns: count, maxOpenConns: count, connMaxLifetime: duration }),
    ),
    connectionTimeoutSeconds: count,
    // It says when Argo gives up. Belay never does.
    reconnectionConfig: z.optional(z.object({})),
  })
  .check(
    z.refine((given) => !given.archive || given.postgresql !== undefined, 'needs postgresql to archive'),
  );

export type Persistence = z.output<typeof persistenceSchema>;
export type PostgresSettings = z.output<typeof postgresql>;
export type SecretKey = z.output<typeof secretKey>;

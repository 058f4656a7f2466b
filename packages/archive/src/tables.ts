// Argo's tables. Belay creates them in an empty database, and never alters one that is there.
import type { Pool } from 'pg';
import type { Persistence } from './settings.ts';

/** The number that Argo 4.1 gives these tables. With it, Argo can take over a database that Belay has set up. */
const schemaVersion = 68;

/** What differs between the tables of Argo's versions. */
export interface Layout {
  /** Before Argo 3.7 there was no column for it, and the start stands in. */
  readonly createdColumn: 'creationtimestamp' | 'startedat';
}

export async function prepareTables(pool: Pool, settings: Persistence): Promise<Layout> {
  const { rows } = await pool.query<{ attname: string }>(
    "select attname from pg_attribute where attrelid = to_regclass('argo_archived_workflows')",
  );
  const has = (column: string): boolean => rows.some(({ attname }) => attname === column);
  if (has('instanceid'))
    return { createdColumn: has('creationtimestamp') ? 'creationtimestamp' : 'startedat' };
  if (rows.length > 0)
    throw new Error('argo_archived_workflows is from an Argo that is too old, and has no instanceid');
  if (settings.skipMigration)
    throw new Error('it has no table argo_archived_workflows, and skipMigration is set');
  await pool.query(definitions(settings.postgresql?.tableName || 'argo_workflows'));
  return { createdColumn: 'creationtimestamp' };
}

/** One message is one transaction, and the lock makes replicas that start together take turns. */
function definitions(offloadTable: string): string {
  const archive = 'argo_archived_workflows';
  const indexes = [
    [`${archive}_i1`, archive, 'clustername, instanceid, namespace, startedat desc'],
    [`${archive}_i2`, archive, 'clustername, instanceid, finishedat'],
    [`${archive}_i3`, archive, 'clustername, instanceid, name'],
    [`${archive}_i4`, archive, 'clustername, startedat'],
    [`${archive}_i5`, archive, 'creationtimestamp'],
    [`${archive}_labels_i1`, `${archive}_labels`, 'name, value'],
    [`${offloadTable}_i1`, offloadTable, 'clustername, namespace, updatedat'],
  ].map(([name, table, columns]) => `create index if not exists ${name} on ${table} (${columns});`);
  return `
    select pg_advisory_xact_lock(hashtext('${archive}'));
    create table if not exists ${archive} (
      uid varchar(128),
      name varchar(256) not null,
      phase varchar(25) not null,
      namespace varchar(256) not null,
      workflow jsonb not null,
      startedat timestamp not null default current_timestamp,
      finishedat timestamp not null default current_timestamp,
      clustername varchar(64),
      instanceid varchar(64) not null,
      creationtimestamp timestamp default current_timestamp,
      primary key (clustername, uid));
    create table if not exists ${archive}_labels (
      clustername varchar(64),
      uid varchar(128),
      name varchar(317),
      value varchar(63) not null,
      primary key (clustername, uid, name),
      foreign key (clustername, uid) references ${archive} on delete cascade);
    -- Belay leaves this one empty. Argo expects it at this version.
    create table if not exists ${offloadTable} (
      uid varchar(128),
      namespace varchar(256) not null,
      creationtimestamp timestamp default current_timestamp,
      clustername varchar(64),
      version varchar(64),
      nodes json not null,
      updatedat timestamp not null default current_timestamp,
      primary key (clustername, uid, version));
    ${indexes.join('\n')}
    create table if not exists schema_history (schema_version int primary key);
    insert into schema_history select ${schemaVersion} where not exists (select from schema_history);`;
}

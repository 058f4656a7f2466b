import { textAt, type JsonObject, type KubeObject } from '@belay/core';
import { Database } from './database.ts';
import { asPersisted, decode, encode } from './document.ts';
import { conditionOf, timeOf, type Filter } from './filter.ts';
import type { Persistence, SecretKey } from './settings.ts';
import { allOf, sql, type Statement } from './statement.ts';
import type { Layout } from './tables.ts';

export interface ArchiveOptions {
  /** Called at each use, so that a change takes effect. */
  readonly settings: () => Persistence | undefined;
  readonly readSecret: (reference: SecretKey) => Promise<string>;
  readonly instanceId: string | undefined;
  /** The one namespace whose workflows are seen. Without it, all. */
  readonly namespace: string | undefined;
}

/** A place in a list, which is newest first, and then by namespace, name and uid. */
export interface Position {
  /** In microseconds, which the rows of an old Argo have. */
  readonly time: number;
  readonly namespace: string;
  readonly name: string;
  /** Without it, the place is after every workflow of that name. */
  readonly uid?: string | undefined;
}

export interface PageRequest extends Filter {
  readonly orderBy: 'started' | 'created';
  readonly after?: Position | undefined;
}

export interface ListedWorkflow {
  readonly position: Position;
  /** The metadata, the arguments and the outcome, without templates or nodes. */
  readonly summary: KubeObject;
}

const deletionsAtOnce = 1000;

/** The archived workflows of one cluster name and instance id. It authorizes nobody, and rejects with `Unreachable` in an outage. */
export class Archive {
  readonly #options: ArchiveOptions;
  readonly #database: Database;

  constructor(options: ArchiveOptions) {
    this.#options = options;
    this.#database = new Database(options.settings, options.readSecret);
  }

  /** An archive can be read even while `archive: false` stops more from being written. */
  get isConfigured(): boolean {
    return this.#options.settings()?.postgresql !== undefined;
  }

  /** Connects, unless it has. During an outage it mostly rejects without waiting. */
  async connect(): Promise<void> {
    await this.#database.open();
  }

  close(): void {
    this.#database.close();
  }

  /** Replaces an earlier copy, labels and all, in one statement. */
  async save(workflow: JsonObject): Promise<void> {
    const persisted = asPersisted(workflow);
    const { uid, name, namespace, labels = {}, creationTimestamp } = persisted.metadata;
    const created = Date.parse(creationTimestamp ?? '') || Date.now();
    const time = (field: string): Statement =>
      timeOf(Date.parse(textAt(workflow, 'status', field) ?? '') || created);
    const phase = textAt(workflow, 'status', 'phase') ?? '';
    const [cluster, keys, text] = [this.#clusterName, Object.keys(labels), await encode(persisted)];
    await this.#database.query(({ createdColumn }) => {
      const [column, value] =
        createdColumn === 'startedat'
          ? [sql``, sql``]
          : [sql`, creationtimestamp`, sql`, ${timeOf(created)}`];
      return sql`
        with saved as (
          insert into argo_archived_workflows
            (clustername, instanceid, uid, namespace, name, phase, workflow, startedat, finishedat ${column})
          values (${cluster}, ${this.#options.instanceId ?? ''}, ${uid}, ${namespace}, ${name}, ${phase}, ${text},
            ${time('startedAt')}, ${time('finishedAt')} ${value})
          on conflict (clustername, uid) do update set instanceid = excluded.instanceid, phase = excluded.phase,
            workflow = excluded.workflow, startedat = excluded.startedat, finishedat = excluded.finishedat
          returning clustername, uid
        ), dropped as (
          delete from argo_archived_workflows_labels l using saved
          where l.clustername = saved.clustername and l.uid = saved.uid and l.name <> all(${keys})
        )
        insert into argo_archived_workflows_labels (clustername, uid, name, value)
        select * from saved, unnest(${keys}::text[], ${Object.values(labels)}::text[])
        on conflict (clustername, uid, name) do update set value = excluded.value`;
    });
  }

  /** The whole workflow. Of several that match, the one that started last. */
  async find(filter: Filter): Promise<KubeObject | undefined> {
    const [row] = await this.#database.query<{ text: string }>(
      (layout) => sql`
        select w.workflow::text as text from argo_archived_workflows w
        where ${this.#where(filter, layout)} order by w.startedat desc limit 1`,
    );
    return row && decode(row.text);
  }

  /** A page is found through an index, and only its own workflows are read. */
  async list(request: PageRequest, limit: number): Promise<ListedWorkflow[]> {
    type Row = { time: number; namespace: string; name: string; uid: string; text: string };
    const order = sql`time desc, namespace collate "C", name collate "C", uid collate "C"`;
    const rows = await this.#database.query<Row>(
      (layout) => sql`
        select round(extract(epoch from time) * 1e6)::float8 as time, namespace, name, uid, jsonb_build_object(
          'metadata', metadata - 'managedFields',
          'spec', jsonb_strip_nulls(jsonb_build_object('arguments', spec -> 'arguments', 'suspend', spec -> 'suspend')),
          'status', status - '{nodes,compressedNodes,storedTemplates,storedWorkflowTemplateSpec,outputs,taskResultsCompletionStatus}'::text[]
        )::text as text
        from (
          select * from (
            select ${timeColumn(request.orderBy, layout)} as time, w.namespace, w.name, w.uid, w.workflow
            from argo_archived_workflows w where ${this.#whereAfter(request, layout)}
          ) matching order by ${order} limit ${limit}
        ) page, jsonb_to_record(workflow::jsonb) as parts(metadata jsonb, spec jsonb, status jsonb)
        order by ${order}`,
    );
    return rows.map(({ text, ...position }) => ({ position, summary: decode(text) }));
  }

  async count(request: PageRequest): Promise<number> {
    const [row] = await this.#database.query<{ count: number }>(
      (layout) =>
        sql`select count(*)::int from argo_archived_workflows w where ${this.#whereAfter(request, layout)}`,
    );
    return row?.count ?? 0;
  }

  /** The keys of the matching workflows' labels or, given a key, its values. */
  async labels(filter: Filter, key?: string): Promise<string[]> {
    const [column, test] =
      key === undefined ? [sql`l.name`, sql`true`] : [sql`l.value`, sql`l.name = ${key}`];
    const rows = await this.#database.query<{ text: string }>(
      (layout) => sql`
        select distinct ${column} as text
        from argo_archived_workflows_labels l join argo_archived_workflows w using (clustername, uid)
        where ${this.#where(filter, layout)} and ${test} order by text`,
    );
    return rows.map(({ text }) => text);
  }

  /** In short statements, so that a long backlog makes progress. Resolves to how many there were. */
  async delete(filter: Filter, signal?: AbortSignal): Promise<number> {
    for (let total = 0; ; signal?.throwIfAborted()) {
      const { length } = await this.#database.query(
        (layout) => sql`
          delete from argo_archived_workflows where clustername = ${this.#clusterName} and uid = any(array(
            select w.uid from argo_archived_workflows w where ${this.#where(filter, layout)} limit ${deletionsAtOnce}
          )) returning uid`,
      );
      total += length;
      if (length < deletionsAtOnce) return total;
    }
  }

  get #clusterName(): string {
    return this.#options.settings()?.clusterName || 'default';
  }

  #where(filter: Filter, layout: Layout): Statement {
    const { instanceId = '', namespace } = this.#options;
    return allOf([
      sql`w.clustername = ${this.#clusterName} and w.instanceid = ${instanceId}`,
      namespace === undefined ? undefined : sql`w.namespace = ${namespace}`,
      conditionOf(filter, timeColumn('created', layout)),
    ]);
  }

  #whereAfter({ orderBy, after, ...filter }: PageRequest, layout: Layout): Statement {
    if (after === undefined) return this.#where(filter, layout);
    const column = timeColumn(orderBy, layout);
    const time = sql`('epoch'::timestamp + ${after.time} * interval '1 microsecond')`;
    // Without a uid, the comparison is null for a row of the same name, which leaves that row out.
    const isLater = sql`(w.namespace collate "C", w.name collate "C", w.uid collate "C") > (${after.namespace}, ${after.name}, ${after.uid})`;
    return sql`${this.#where(filter, layout)} and ${column} <= ${time} and (${column} < ${time} or ${isLater})`;
  }
}

function timeColumn(orderBy: PageRequest['orderBy'], { createdColumn }: Layout): Statement {
  return orderBy === 'started' || createdColumn === 'startedat' ? sql`w.startedat` : sql`w.creationtimestamp`;
}

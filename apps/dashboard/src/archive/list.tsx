import type { VNode } from 'preact';
import { linkTo, type Route } from '../route.ts';
import { poll, useLive } from '../api/live.ts';
import type { Workflow } from '../api/schemas.ts';
import { Badge } from '../components/badge.tsx';
import { onSubmit } from '../components/forms.tsx';
import { Empty, Loaded } from '../components/notices.tsx';
import { Table } from '../components/table.tsx';
import { Ago, Elapsed } from '../components/time.tsx';
import { listArchived } from './requests.ts';

const phases = ['Succeeded', 'Failed', 'Error'];
/** A filter by name makes the database search. */
const interval = 15_000;
const typed = ['name', 'labels', 'from', 'to'];

export function ArchiveList({ route }: { route: Route }): VNode {
  const live = useLive(linkTo(route), (signal) => poll(() => listArchived(route, signal), signal, interval));
  const { after, ...filters } = route.query ?? {};
  const filtered = (query: Route['query']): string => linkTo({ ...route, query: { ...filters, ...query } });
  const title = (
    <div class="title">
      <h1>Archive</h1>
    </div>
  );
  if (live.failure?.status === 501)
    return (
      <>
        {title}
        <Empty title="No archive">
          Give the controller the setting <code>persistence</code> to keep one. Under{' '}
          <code>belay dashboard</code> there is none, so open the controller's dashboard.
        </Empty>
      </>
    );
  return (
    <>
      {title}
      <Filters filters={filters} linkWith={filtered} />
      <Loaded live={live}>
        {({ rows, next }) =>
          rows.length > 0 ? (
            <div class="stacked">
              <Table columns={['Name', 'Namespace', 'Phase', 'Started', 'Duration', 'Message']}>
                {rows.map((row) => (
                  <Row key={row.metadata.uid} workflow={row} />
                ))}
              </Table>
              <nav class="pager" aria-label="Pages">
                <span class="muted">
                  {rows.length} shown{next && ', and there are older ones'}
                </span>
                {after && (
                  <a class="button" href={filtered({})}>
                    Newest
                  </a>
                )}
                {next && (
                  <a class="button" href={filtered({ after: next })}>
                    Older
                  </a>
                )}
              </nav>
            </div>
          ) : Object.values(route.query ?? {}).some(Boolean) ? (
            <Empty title="No archived workflow matches">
              <a href={linkTo({ ...route, query: {} })}>Clear the filters</a>
            </Empty>
          ) : (
            <Empty title={`No archived workflows in ${route.namespace || 'any namespace'}`}>
              A workflow is archived when it has finished.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

interface FiltersProps {
  readonly filters: NonNullable<Route['query']>;
  readonly linkWith: (query: Route['query']) => string;
}

function Filters({ filters: { phase, name, labels, from, to }, linkWith }: FiltersProps): VNode {
  const apply = onSubmit((field) =>
    location.assign(linkWith(Object.fromEntries(typed.map((key) => [key, field(key).trim()])))),
  );
  return (
    <div class="filters archive-filters">
      <nav class="tabs" aria-label="Phase">
        {['', ...phases].map((each) => (
          <a
            key={each}
            href={linkWith({ phase: each })}
            aria-current={each === (phase ?? '') ? 'true' : undefined}
          >
            {each || 'All'}
          </a>
        ))}
      </nav>
      <form key={JSON.stringify([name, labels, from, to])} role="search" onSubmit={apply}>
        <input
          name="name"
          defaultValue={name}
          aria-label="Name contains"
          placeholder="Name contains"
          pattern="[^,]*"
        />
        <input name="labels" defaultValue={labels} aria-label="Labels" placeholder="Labels: team=a" />
        <label>
          Started from <input name="from" type="date" defaultValue={from} />
        </label>
        <label>
          to <input name="to" type="date" defaultValue={to} aria-label="Started until" />
        </label>
        <button>Filter</button>
      </form>
    </div>
  );
}

function Row({ workflow: { metadata, status } }: { workflow: Workflow }): VNode {
  const { namespace, name, uid, creationTimestamp } = metadata;
  return (
    <tr>
      <th scope="row">
        <a href={linkTo({ section: 'workflows', namespace, name, query: { uid } })}>{name}</a>
      </th>
      <td>{namespace}</td>
      <td>
        <Badge state={status.phase} />
      </td>
      <td>
        <Ago time={status.startedAt ?? creationTimestamp} />
      </td>
      <td>
        <Elapsed of={status} />
      </td>
      <td class="rest" title={status.message}>
        {status.message}
      </td>
    </tr>
  );
}

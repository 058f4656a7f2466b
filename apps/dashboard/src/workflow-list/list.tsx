import type { VNode } from 'preact';
import { linkTo, type Route } from '../route.ts';
import { useLive } from '../api/live.ts';
import type { Workflow } from '../api/schemas.ts';
import { Badge } from '../components/badge.tsx';
import { onSubmit } from '../components/forms.tsx';
import { Empty, Loaded } from '../components/notices.tsx';
import { Table } from '../components/table.tsx';
import { Ago, Elapsed } from '../components/time.tsx';
import { stateOf } from '../workflow/steps.ts';
import { tabs, tabsIn } from './filters.ts';
import type { Page } from './page.ts';
import { watchPage } from './requests.ts';

export function WorkflowList({ route }: { route: Route }): VNode {
  const live = useLive(linkTo(route), (signal) => watchPage(route, signal));
  const { phase, name = '', labels = '' } = route.query ?? {};
  const filtered = (query: Route['query']): string =>
    linkTo({ ...route, query: { phase, name, labels, ...query } });
  return (
    <>
      <div class="title">
        <h1>Workflows</h1>
        <a class="button primary" href={linkTo({ section: 'templates', namespace: route.namespace })}>
          Submit from a template
        </a>
      </div>
      <div class="filters">
        <nav class="tabs" aria-label="Phase">
          {[undefined, ...tabs].map((each) => (
            <a
              key={each}
              href={filtered({ phase: each })}
              aria-current={(each ? tabsIn(phase).includes(each) : !phase) ? 'true' : undefined}
            >
              {each ?? 'All'}
            </a>
          ))}
        </nav>
        <form
          role="search"
          onSubmit={onSubmit((field) =>
            location.assign(filtered({ name: field('name').trim(), labels: field('labels').trim() })),
          )}
        >
          <input
            key={`name ${name}`}
            name="name"
            defaultValue={name}
            aria-label="Name contains"
            placeholder="Name contains"
            pattern="[^,]*"
          />
          <input
            key={`labels ${labels}`}
            name="labels"
            defaultValue={labels}
            aria-label="Labels"
            placeholder="Labels: team=a"
          />
          <button>Filter</button>
        </form>
      </div>
      <Loaded live={live}>
        {(page) =>
          page.rows.length > 0 ? (
            <Rows page={page} pageAfter={(after) => filtered({ after })} />
          ) : phase || name || labels || !page.isFirst ? (
            <Empty title="No workflow matches">
              <a href={linkTo({ ...route, query: {} })}>Clear the filters</a>
            </Empty>
          ) : (
            <Empty title={`No workflows in ${route.namespace || 'any namespace'}`}>
              Submit one from a template, or with <code>kubectl create</code>. It will appear here.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

function Rows({ page, pageAfter }: { page: Page; pageAfter: (after?: string) => string }): VNode {
  return (
    <>
      <Table columns={['Name', 'Namespace', 'Phase', 'Steps', 'Created', 'Duration', 'Message']}>
        {page.rows.map((row) => (
          <Row key={row.metadata.uid} workflow={row} />
        ))}
      </Table>
      <nav class="pager" aria-label="Pages">
        <span class="muted">
          {page.rows.length} shown
          {page.next && page.older > 0 && `, ${page.older.toLocaleString('en')} older`}
        </span>
        {!page.isFirst && (
          <a class="button" href={pageAfter()}>
            Newest
          </a>
        )}
        {page.next && (
          <a class="button" href={pageAfter(page.next)}>
            Older
          </a>
        )}
      </nav>
    </>
  );
}

function Row({ workflow }: { workflow: Workflow }): VNode {
  const { metadata, status } = workflow;
  const { namespace, name, uid } = metadata;
  return (
    <tr>
      <th scope="row">
        <a href={linkTo({ section: 'workflows', namespace, name, query: { uid } })}>{name}</a>
      </th>
      <td>{namespace}</td>
      <td>
        <Badge state={stateOf(workflow)} />
      </td>
      <td>{status.progress}</td>
      <td>
        <Ago time={metadata.creationTimestamp} />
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

import type { VNode } from 'preact';
import { linkTo, type Route } from '../route.ts';
import { poll, useLive } from '../api/live.ts';
import { onSubmit } from '../components/forms.tsx';
import { Empty, Loaded } from '../components/notices.tsx';
import { PartialNotice } from '../components/partial.tsx';
import { Table } from '../components/table.tsx';
import { Ago } from '../components/time.tsx';
import { Until } from '../components/until.tsx';
import { listCronWorkflows, type CronWorkflow } from './requests.ts';
import { AssumedZoneNotice, CronBadge, zoneOf } from './state.tsx';
import { formatInZone } from './zoned-time.ts';

export function CronList({ route }: { route: Route }): VNode {
  const { namespace, query: { name = '' } = {} } = route;
  const live = useLive(linkTo(route), (signal) =>
    poll(() => listCronWorkflows(namespace, name, signal), signal),
  );
  const filter = (part: string): void => location.assign(linkTo({ ...route, query: { name: part.trim() } }));
  return (
    <>
      <div class="title">
        <h1>CronWorkflows</h1>
        <form class="buttons" role="search" onSubmit={onSubmit((field) => filter(field('name')))}>
          <input
            key={name}
            name="name"
            defaultValue={name}
            aria-label="Name contains"
            placeholder="Name contains"
          />
          <button>Filter</button>
        </form>
      </div>
      <Loaded live={live}>
        {({ cronWorkflows, warnings }) => (
          <>
            <PartialNotice warnings={warnings} />
            <AssumedZoneNotice crons={cronWorkflows} />
            {cronWorkflows.length > 0 ? (
              <div class="stacked">
                <Table
                  columns={[
                    'Name',
                    'Namespace',
                    'State',
                    'Schedule',
                    'Next run',
                    'Last scheduled',
                    'Running',
                  ]}
                >
                  {cronWorkflows.map((cron) => (
                    <Row key={cron.uid} cron={cron} />
                  ))}
                </Table>
              </div>
            ) : name ? (
              <Empty title="No CronWorkflow matches">
                <a href={linkTo({ ...route, query: {} })}>Clear the filter</a>
              </Empty>
            ) : (
              <Empty title={`No CronWorkflows in ${namespace || 'any namespace'}`}>
                Create one with <code>kubectl apply</code>. It will appear here.
              </Empty>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

function Row({ cron }: { cron: CronWorkflow }): VNode {
  const { namespace, name, uid, state, schedules, zone, nextRuns, problems } = cron;
  const [next] = nextRuns;
  return (
    <tr>
      <th scope="row" class="wrap">
        <a href={linkTo({ section: 'cron-workflows', namespace, name, query: { uid } })}>{name}</a>
        {problems[0] && (
          <small class={`finding ${state === 'Invalid' ? 'bad' : 'warn'}`}>{problems[0]}</small>
        )}
      </th>
      <td>{namespace}</td>
      <td>
        <CronBadge cron={cron} />
      </td>
      <td>
        <code>{schedules[0]}</code>
        {schedules.length > 1 && ` and ${schedules.length - 1} more`}{' '}
        {state !== 'Invalid' && <small>{zoneOf(cron)}</small>}
      </td>
      <td>
        {next ? (
          <>
            <Until time={next} /> <small>{formatInZone(next, zone)}</small>
          </>
        ) : (
          <span class="muted">none</span>
        )}
      </td>
      <td>
        <Ago time={cron.lastScheduled} />
      </td>
      <td>{cron.active}</td>
    </tr>
  );
}

import type { VNode } from 'preact';
import { linkTo } from '../route.ts';
import { poll, useLive } from '../api/live.ts';
import { Badge } from '../components/badge.tsx';
import { Empty, Loaded } from '../components/notices.tsx';
import { Table } from '../components/table.tsx';
import { Ago, Elapsed } from '../components/time.tsx';
import { stateOf } from '../workflow/steps.ts';
import { listRuns, runSelector, type CronWorkflow } from './requests.ts';

export function RecentRuns({ cron }: { cron: CronWorkflow }): VNode {
  const { namespace } = cron;
  const live = useLive(cron.uid, (signal) => poll(() => listRuns(cron, signal), signal));
  const all = linkTo({ section: 'workflows', namespace, query: { labels: runSelector(cron.name) } });
  return (
    <section class="stacked" aria-label="Recent runs">
      <h2>Recent runs</h2>
      <Loaded live={live}>
        {({ runs, hasOlder }) => (
          <>
            {runs.length === 0 ? (
              <Empty title="No runs">There has been none, or its history limits have deleted them.</Empty>
            ) : (
              <Table columns={['Name', 'Phase', 'Created', 'Duration', 'Message']}>
                {runs.map((run) => {
                  const { name, uid, creationTimestamp } = run.metadata;
                  return (
                    <tr key={uid}>
                      <th scope="row">
                        <a href={linkTo({ section: 'workflows', namespace, name, query: { uid } })}>{name}</a>
                      </th>
                      <td>
                        <Badge state={stateOf(run)} />
                      </td>
                      <td>
                        <Ago time={creationTimestamp} />
                      </td>
                      <td>
                        <Elapsed of={run.status} />
                      </td>
                      <td class="rest" title={run.status.message}>
                        {run.status.message}
                      </td>
                    </tr>
                  );
                })}
              </Table>
            )}
            {hasOlder && <a href={all}>Older runs are among the workflows</a>}
          </>
        )}
      </Loaded>
    </section>
  );
}

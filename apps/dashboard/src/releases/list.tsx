import type { VNode } from 'preact';
import { linkTo, type Route } from '../route.ts';
import { fetchJson, path } from '../api/http.ts';
import { poll, useLive } from '../api/live.ts';
import * as schemas from '../api/schemas.ts';
import { Empty, Loaded } from '../components/notices.tsx';
import { Table } from '../components/table.tsx';
import { Ago } from '../components/time.tsx';
import { ReleaseState } from './state.tsx';

export function ReleaseList({ route: { namespace } }: { route: Route }): VNode {
  const live = useLive(namespace, (signal) =>
    poll(() => fetchJson(path`belay/v1/releases/${namespace}`, schemas.releaseList, { signal }), signal),
  );
  return (
    <>
      <div class="title">
        <h1>Helm releases</h1>
      </div>
      <Loaded live={live}>
        {({ releases }) =>
          releases.length === 0 ? (
            <Empty title={`No releases in ${namespace || 'any namespace'}`}>
              Install one with <code>belay upgrade</code> or Helm.
            </Empty>
          ) : (
            <Table columns={['Name', 'Namespace', 'State', 'Revision', 'Chart', 'Updated', 'Diagnosis']}>
              {releases
                .toSorted((a, b) => Number(b.blocked) - Number(a.blocked))
                .map((release) => (
                  <Row key={`${release.namespace}/${release.name}`} release={release} />
                ))}
            </Table>
          )
        }
      </Loaded>
    </>
  );
}

function Row({ release }: { release: schemas.Release }): VNode {
  const { namespace, name, remedy, reason, findings } = release;
  const diagnosis = remedy ? reason : findings[0]?.reason;
  return (
    <tr>
      <th scope="row">
        <a href={linkTo({ section: 'releases', namespace, name })}>{name}</a>
      </th>
      <td>{namespace}</td>
      <td>
        <ReleaseState release={release} />
      </td>
      <td>{release.revision}</td>
      <td>{release.chart}</td>
      <td>
        <Ago time={release.updated} />
      </td>
      <td class="rest" title={diagnosis}>
        {diagnosis}
      </td>
    </tr>
  );
}

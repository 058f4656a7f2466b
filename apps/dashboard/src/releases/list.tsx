import type { VNode } from 'preact';
import { linkTo, type Address } from '../address.ts';
import { ask, path } from '../api/http.ts';
import { polled, useLive } from '../api/live.ts';
import * as shapes from '../api/shapes.ts';
import { Badge } from '../parts/badge.tsx';
import { Empty, Loaded } from '../parts/notices.tsx';
import { Table } from '../parts/table.tsx';
import { Ago } from '../parts/time.tsx';

export function ReleaseList({ address: { namespace } }: { address: Address }): VNode {
  const live = useLive(namespace, (signal) =>
    polled(() => ask(path`belay/v1/releases/${namespace}`, shapes.releaseList, { signal }), signal),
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

function Row({ release }: { release: shapes.Release }): VNode {
  const { namespace, name, state, remedy, reason, findings } = release;
  const diagnosis = remedy ? reason : findings[0]?.reason;
  return (
    <tr>
      <th scope="row">
        <a href={linkTo({ section: 'releases', namespace, name })}>{name}</a>
      </th>
      <td>{namespace}</td>
      <td>
        <Badge state={state} />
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

import type { VNode } from 'preact';
import { linkTo, queryString, type Route } from '../route.ts';
import { fetchJson, path } from '../api/http.ts';
import { poll, useLive } from '../api/live.ts';
import * as schemas from '../api/schemas.ts';
import { Empty, Loaded } from '../components/notices.tsx';
import { Table } from '../components/table.tsx';
import { descriptionOf } from './submit.tsx';

const search = queryString({ fields: 'items.metadata' });

export function TemplateList({ route: { namespace } }: { route: Route }): VNode {
  return (
    <>
      <div class="title">
        <h1>Templates</h1>
      </div>
      <Templates
        url={path`api/v1/workflow-templates/${namespace}`}
        none={`No WorkflowTemplates in ${namespace || 'any namespace'}`}
        target={namespace}
      />
      <h2>For the whole cluster</h2>
      <Templates
        url="api/v1/cluster-workflow-templates"
        none="No ClusterWorkflowTemplates"
        target={namespace}
      />
    </>
  );
}

/** `target` is the namespace that a cluster template would be submitted to. */
function Templates({ url, none, target }: { url: string; none: string; target: string }): VNode {
  const live = useLive(url, (signal) =>
    poll(() => fetchJson(url + search, schemas.templateList, { signal }), signal),
  );
  const row = (template: schemas.WorkflowTemplate): VNode => {
    const { namespace, name } = template.metadata;
    const query = { scope: namespace ? undefined : 'cluster' };
    return (
      <tr key={`${namespace}/${name}`}>
        <th scope="row">
          <a href={linkTo({ section: 'templates', namespace: namespace || target, name, query })}>{name}</a>
        </th>
        <td>{namespace}</td>
        <td class="rest">{descriptionOf(template)}</td>
      </tr>
    );
  };
  return (
    <Loaded live={live}>
      {({ items }) =>
        items.length === 0 ? (
          <Empty title={none}>
            Add one with <code>kubectl apply</code>.
          </Empty>
        ) : (
          <Table columns={['Name', 'Namespace', 'Description']}>
            {items.toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name)).map(row)}
          </Table>
        )
      }
    </Loaded>
  );
}

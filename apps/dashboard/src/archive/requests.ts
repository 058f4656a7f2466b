import { queryString, type Route } from '../route.ts';
import { fetchJson } from '../api/http.ts';
import * as schemas from '../api/schemas.ts';

const pageSize = 50;

const fields = [
  ...['name', 'namespace', 'uid', 'creationTimestamp'].map((field) => `items.metadata.${field}`),
  ...['phase', 'message', 'startedAt', 'finishedAt', 'progress'].map((field) => `items.status.${field}`),
].join(',');

/** The query of the page that a route selects. `from` and `to` are days in the browser's zone, and both count. */
function archiveQuery({ namespace, query = {} }: Route): string {
  const { phase, labels, name, from, to, after } = query;
  const bound = (sign: string, day: string | undefined, time: string): string | undefined =>
    // The server refuses a day that is none, which must not quietly select everything.
    day && `spec.startedAt${sign}${new Date(`${day}T${time}`).toJSON() ?? day}`;
  const terms = [
    name && `metadata.name=${name.toLowerCase()}`,
    bound('>', from, '00:00:00'),
    bound('<', to, '23:59:59.999'),
  ];
  return queryString({
    namespace,
    nameFilter: 'Contains',
    'listOptions.fieldSelector': terms.filter(Boolean).join(','),
    'listOptions.labelSelector': [phase && `workflows.argoproj.io/phase=${phase}`, labels]
      .filter(Boolean)
      .join(','),
    'listOptions.limit': String(pageSize),
    'listOptions.continue': after,
    fields,
  });
}

export async function listArchived(
  route: Route,
  signal: AbortSignal,
): Promise<{ rows: schemas.Workflow[]; next: string | undefined }> {
  const { items, metadata } = await fetchJson(
    `api/v1/archived-workflows${archiveQuery(route)}`,
    schemas.workflowList,
    { signal },
  );
  return { rows: items, next: metadata.continue };
}

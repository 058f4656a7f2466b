import { queryString, type Route } from '../route.ts';
import { fetchJson, RequestError, path, watch } from '../api/http.ts';
import { sleep } from '../api/live.ts';
import * as schemas from '../api/schemas.ts';
import { awaitingApprovalLabel } from '../workflow/steps.ts';
import { selectorFor } from './filters.ts';
import { needsRelist, pageSize, withEvent, type Page } from './page.ts';

const fields = [
  ...['name', 'namespace', 'uid', 'creationTimestamp', `labels.${awaitingApprovalLabel}`].map(
    (field) => `metadata.${field}`,
  ),
  ...['phase', 'message', 'startedAt', 'finishedAt', 'progress'].map((field) => `status.${field}`),
  'spec.suspend',
  'spec.shutdown',
];

/** Yields the page of workflows that the route selects, and again whenever it changes. */
export async function* watchPage(
  { namespace, query = {} }: Route,
  signal: AbortSignal,
): AsyncGenerator<Page> {
  const { phase, labels, after } = query;
  // Kubernetes allows no capitals in a name.
  const name = query.name?.toLowerCase() ?? '';
  const labelSelector = [phase && selectorFor(phase), labels].filter(Boolean).join(',');
  const search = (prefix: string, more: Record<string, string | undefined>): string =>
    queryString({
      'listOptions.labelSelector': labelSelector,
      fields: fields.map((field) => prefix + field).join(','),
      ...more,
    });

  for (; !signal.aborted; await sleep(1000)) {
    const listing = search('items.', {
      'listOptions.limit': String(pageSize),
      'listOptions.continue': after,
      'listOptions.fieldSelector': name && `metadata.name=${name}`,
      nameFilter: 'Contains',
    });
    const { items, metadata } = await fetchJson(
      path`api/v1/workflows/${namespace}` + listing,
      schemas.workflowList,
      { signal },
    );
    let page: Page = {
      rows: items,
      isFirst: !after,
      next: metadata.continue,
      older: metadata.remainingItemCount ?? (metadata.continue ? NaN : 0),
      end: items.at(-1),
    };
    yield page;

    const watching = new AbortController();
    const since = search('result.object.', {
      'listOptions.resourceVersion': metadata.resourceVersion,
      endOnOutage: 'true',
    });
    const url = path`api/v1/workflow-events/${namespace}` + since;
    try {
      const options = { signal: AbortSignal.any([signal, watching.signal]) };
      for await (const events of watch(url, schemas.workflowEvent, options)) {
        page = events.filter(({ object }) => object.metadata.name.includes(name)).reduce(withEvent, page);
        if (needsRelist(page)) break;
        yield page;
      }
    } catch (thrown) {
      // A user who may list but not watch polls the list instead.
      if (RequestError.from(thrown).status !== 403) throw thrown;
      await sleep(4000);
    } finally {
      watching.abort();
    }
  }
}

import { searchOf, type Address } from '../address.ts';
import { ask, Failure, path, watch } from '../api/http.ts';
import { pause } from '../api/live.ts';
import * as shapes from '../api/shapes.ts';
import { needsListing, pageSize, withEvent, type Page } from './page.ts';

const fields = [
  ...['name', 'namespace', 'creationTimestamp'].map((field) => `metadata.${field}`),
  ...['phase', 'message', 'startedAt', 'finishedAt', 'progress'].map((field) => `status.${field}`),
  'spec.suspend',
];

/** The page that the address names, at each change. */
export async function* pagesOf(
  { namespace, query = {} }: Address,
  signal: AbortSignal,
): AsyncGenerator<Page> {
  const { phase, labels, name = '', after } = query;
  const labelSelector = [phase && `workflows.argoproj.io/phase=${phase}`, labels].filter(Boolean).join(',');
  const search = (prefix: string, more: Record<string, string | undefined>): string =>
    searchOf({
      'listOptions.labelSelector': labelSelector,
      fields: fields.map((field) => prefix + field).join(','),
      ...more,
    });

  for (; !signal.aborted; await pause(1000)) {
    const listing = search('items.', {
      'listOptions.limit': String(pageSize),
      'listOptions.continue': after,
      'listOptions.fieldSelector': name && `metadata.name=${name}`,
      nameFilter: 'Contains',
    });
    const { items, metadata } = await ask(
      path`api/v1/workflows/${namespace}` + listing,
      shapes.workflowList,
      { signal },
    );
    let page: Page = {
      rows: items,
      isFirst: !after,
      next: metadata.continue,
      older: metadata.remainingItemCount ?? 0,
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
      const hearing = { signal: AbortSignal.any([signal, watching.signal]) };
      for await (const events of watch(url, shapes.workflowEvent, hearing)) {
        page = events.filter(({ object }) => object.metadata.name.includes(name)).reduce(withEvent, page);
        if (needsListing(page)) break;
        yield page;
      }
    } catch (thrown) {
      // Whoever may list and not watch gets the list again.
      if (Failure.from(thrown).status !== 403) throw thrown;
      await pause(4000);
    } finally {
      watching.abort();
    }
  }
}
